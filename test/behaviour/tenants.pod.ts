import { AsyncLocalStorage } from 'node:async_hooks';
import { Injectable } from '@nestjs/common';
import { Exclude, instanceToPlain } from 'class-transformer';
import { XFetchCached } from 'nestjs-xfetch';
import { servePod } from '../support/serve-pod.js';

const tenants = new AsyncLocalStorage<string | undefined>();

class Account {
  @Exclude() password = 'hunter2';
  tenant = tenants.getStore();
  pid = process.pid;

  constructor(public since: Date) {}
}

@Injectable()
class Accounts {
  @XFetchCached({ ttl: 1, staleWhileRevalidate: '1m' })
  async find(since: Date) {
    return new Account(since);
  }
}

await servePod({
  providers: [Accounts],
  options: { context: { capture: () => tenants.getStore(), restore: (tenant, run) => tenants.run(tenant, run) } },
  commands: (app) => ({
    pid: () => process.pid,
    read: async (tenant: string) =>
      instanceToPlain(await tenants.run(tenant, () => app.get(Accounts).find(new Date(5)))),
  }),
});
