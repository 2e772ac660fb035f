// The recipes of docs/invalidation.md. It is a process, as jest cannot load nestjs-cls with Nest 12 on Node 20.
import { AsyncResource } from 'node:async_hooks';
import { Injectable } from '@nestjs/common';
import {
  ClsPluginTransactional,
  Propagation,
  Transactional,
  type TransactionalAdapter,
  TransactionHost,
} from '@nestjs-cls/transactional';
import { ClsModule, ClsServiceManager } from 'nestjs-cls';
import pg from 'pg';
import { XFetchCached, XFetchCacheService, XFetchEvict, type XFetchOptions } from 'nestjs-xfetch';
import { servePod } from '../support/serve-pod.js';
import { gate } from '../support/waiting.js';

const { PRICES_URL, OMIT, CONNECTION_NAME } = process.env;
const pool = new pg.Pool({ connectionString: PRICES_URL });
const cls = ClsServiceManager.getClsService<{ tenant: string }>();

const options: XFetchOptions = {
  context: { capture: () => cls.get('tenant'), restore: (tenant, run) => cls.runWith({ tenant }, run) },
  transactions: { isActive: () => TransactionHost.getInstance().isTransactionActive() },
};

const adapter: TransactionalAdapter<undefined, pg.Pool | pg.PoolClient, object> = {
  optionsFactory: () => ({
    getFallbackInstance: () => pool,
    async wrapWithTransaction(_options, work, setClient) {
      const client = await pool.connect();
      try {
        await client.query('begin');
        setClient(client);
        const result = await work();
        await client.query('commit');
        return result;
      } catch (error) {
        await client.query('rollback');
        throw error;
      } finally {
        client.release();
      }
    },
  }),
};

@Injectable()
class Prices {
  constructor(
    readonly host: TransactionHost<typeof adapter>,
    private readonly cache: XFetchCacheService,
  ) {}

  @XFetchCached({ tags: ['prices'] })
  find() {
    return this.select();
  }

  @XFetchCached()
  @Transactional()
  async doubled() {
    return 2 * (await this.find());
  }

  @XFetchCached({ ttl: 1, staleWhileRevalidate: '1m' })
  hot() {
    return this.select();
  }

  @Transactional()
  @XFetchEvict({ tags: ['prices'] })
  evictingInside(price: number) {
    return this.update(price);
  }

  @XFetchEvict({ tags: ['prices'] })
  @Transactional()
  evictingOutside(price: number) {
    return this.update(price);
  }

  @Transactional(Propagation.RequiresNew)
  independently(price: number) {
    return this.evictingInside(price);
  }

  async byService(price: number) {
    await this.update(price);
    await this.cache.invalidateTags('prices');
  }

  async update(price: number) {
    await this.host.tx.query('update prices set price = $1 where tenant = $2', [price, cls.get('tenant')]);
  }

  private async select(): Promise<number> {
    const { rows } = await this.host.tx.query('select price from prices where tenant = $1', [cls.get('tenant')]);
    return rows[0].price;
  }
}

await servePod({
  imports: [
    ClsModule.forRoot({
      global: true,
      plugins: [new ClsPluginTransactional({ adapter, connectionName: CONNECTION_NAME })],
    }),
  ],
  providers: CONNECTION_NAME ? [] : [Prices],
  options: { ...options, ...(OMIT && { [OMIT]: undefined }) },
  commands(app) {
    const prices = app.get(Prices);
    const { host } = prices;
    let transaction: { inside: <T>(work: () => T) => T; end: ReturnType<typeof gate>; ended: Promise<unknown> };
    return {
      as: (tenant: string, method: string, ...args: unknown[]) =>
        cls.runWith({ tenant }, () => prices[method](...args)),

      /** Opens a transaction of the tenant acme, which lasts until `end`. */
      async begin(propagation: Propagation) {
        const [begun, end] = [gate<typeof transaction.inside>(), gate()];
        const work = () => {
          begun.open(AsyncResource.bind((step) => step()));
          return end.opened;
        };
        const ended = cls.runWith({ tenant: 'acme' }, () => host.withTransaction(propagation, work));
        transaction = { inside: await begun.opened, end, ended };
      },
      inside: (method: string, ...args: unknown[]) => transaction.inside(() => prices[method](...args)),
      end(error?: Error) {
        if (error) transaction.end.fail(error);
        else transaction.end.open();
        return transaction.ended;
      },
    };
  },
});
