import { randomUUID } from 'node:crypto';
import type { ModuleMetadata } from '@nestjs/common';
import { Test } from '@nestjs/testing';
import { type Counters, XFetchCacheModule, XFetchCacheService, type XFetchOptions } from 'nestjs-xfetch';

export type App = Awaited<ReturnType<typeof startApp>>;

const running = new Set<() => Promise<void>>();

/** Keeps tests that share a Redis apart. */
export function freshNamespace() {
  return `test-${randomUUID()}`;
}

/** Boots an app in this process. `redis` is required, so that no test can reach a server that it did not start. */
export async function startApp(options: XFetchOptions & { redis: unknown }, metadata: ModuleMetadata = {}) {
  const logs: { level: string; message: string }[] = [];
  const record = (level: string) => (message: unknown) => void logs.push({ level, message: String(message) });
  const imports = [XFetchCacheModule.forRoot(options), ...(metadata.imports ?? [])];
  const module = await Test.createTestingModule({ ...metadata, imports })
    .setLogger({ log: record('log'), warn: record('warn'), error: record('error') })
    .compile();
  const close = async () => {
    if (running.delete(close)) await module.close();
  };
  await module.init();
  running.add(close);
  const cache = module.get(XFetchCacheService);
  return {
    module,
    cache,
    close,
    /** Nest has one logger a process, so this is the log of all apps until the next one starts. */
    logs,
    get: module.get.bind(module) as typeof module.get,
    /** A counter, summed over all names. */
    count: (counter: keyof Counters) => Object.values(cache.stats()).reduce((sum, stats) => sum + stats[counter], 0),
  };
}

/** For `afterEach`. */
export async function closeApps() {
  await Promise.all([...running].map((close) => close()));
}
