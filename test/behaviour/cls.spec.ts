import { AsyncResource } from 'node:async_hooks';
import { Injectable } from '@nestjs/common';
import { Test, type TestingModule } from '@nestjs/testing';
import {
  ClsPluginTransactional,
  Propagation,
  Transactional,
  type TransactionalAdapter,
  TransactionHost,
} from '@nestjs-cls/transactional';
import { ClsModule, ClsService } from 'nestjs-cls';
import pg from 'pg';
import { XFetchCached, XFetchCacheModule, XFetchCacheService, XFetchEvict } from 'nestjs-xfetch';
import { type PostgresServer, startPostgres } from '../../scripts/servers/index.js';
import { until } from '../support/waiting.js';
import { REFRESHED_ON_NEXT_READ, useFleet } from './fleet.js';

const fleet = useFleet();
const outside = AsyncResource.bind(<T>(work: () => T) => work());

let server: PostgresServer;
let pool: pg.Pool;
const modules: TestingModule[] = [];
beforeAll(async () => {
  server = await startPostgres();
  pool = new pg.Pool({ connectionString: server.url });
  await pool.query('create table prices (tenant text, price int)');
});
beforeEach(() => pool.query("truncate prices; insert into prices values ('acme', 10), ('globex', 70)"));
afterEach(() => Promise.all(modules.splice(0).map((module) => module.close())));
afterAll(async () => {
  await pool.end();
  await server.stop();
});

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
const clsModule = (connectionName?: string) =>
  ClsModule.forRoot({ global: true, plugins: [new ClsPluginTransactional({ adapter, connectionName })] });

@Injectable()
class Prices {
  constructor(
    readonly host: TransactionHost<typeof adapter>,
    private readonly cls: ClsService,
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

  @XFetchCached(REFRESHED_ON_NEXT_READ)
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

  async update(price: number) {
    await this.host.tx.query('update prices set price = $1 where tenant = $2', [price, this.cls.get('tenant')]);
  }

  private async select(): Promise<number> {
    const { rows } = await this.host.tx.query('select price from prices where tenant = $1', [this.cls.get('tenant')]);
    return rows[0].price;
  }
}

/** The recipes of docs/invalidation.md. `@Transactional` finds the host that was made last, so the writer starts last. */
async function startPod(worker = false) {
  const cacheModule = XFetchCacheModule.forRootAsync({
    inject: [ClsService, TransactionHost],
    useFactory: (cls: ClsService, host: TransactionHost) => ({
      ...fleet.options(),
      worker,
      context: { capture: () => cls.get('tenant'), restore: (tenant, run) => cls.runWith({ tenant } as any, run) },
      transactions: { isActive: () => host.isTransactionActive() },
    }),
  });
  const module = await Test.createTestingModule({ imports: [clsModule(), cacheModule], providers: [Prices] })
    .setLogger({ log() {}, warn() {}, error() {} })
    .compile();
  modules.push(await module.init());
  const [prices, cache] = [module.get(Prices), module.get(XFetchCacheService)];
  await until(() => cache.health().channel === 'up');
  const as = <T>(tenant: string, work: () => T) => module.get(ClsService).runWith({ tenant } as any, work);
  return { prices, cache, as, find: () => outside(() => as('acme', () => prices.find())) };
}

test('tenants in nestjs-cls have their own entries, and a worker refreshes each as its tenant', async () => {
  const worker = await startPod(true);
  const { prices, cache, as } = await startPod();
  await until(() => cache.health().workers === 'alive');
  const readBoth = () => Promise.all(['acme', 'globex'].map((tenant) => as(tenant, () => prices.hot())));
  expect(await readBoth()).toEqual([10, 70]);
  await pool.query('update prices set price = price + 1');
  await until(async () => (await readBoth()).join() === '11,71');
  expect(worker.cache.stats()['Prices.hot'].workerRefreshes).toBeGreaterThanOrEqual(2);
});

describe('under @nestjs-cls/transactional', () => {
  test('a read and then a rollback leave nothing uncommitted in the cache', async () => {
    const [b, a] = [await startPod(), await startPod()];
    const rolledBack = a.as('acme', () =>
      a.prices.host.withTransaction(async () => {
        await a.prices.update(20);
        expect([await a.prices.find(), await a.prices.doubled()]).toEqual([20, 40]);
        throw new Error('Roll back');
      }),
    );
    await expect(rolledBack).rejects.toThrow(/^Roll back$/);
    expect([await a.find(), await b.find(), await a.as('acme', () => a.prices.doubled())]).toEqual([10, 10, 20]);
  });

  type Writer = Awaited<ReturnType<typeof startPod>>;
  test.each([
    ['by the service', ({ prices, cache }: Writer) => prices.update(20).then(() => cache.invalidateTags('prices'))],
    ['in a nested @Transactional method', ({ prices }: Writer) => prices.evictingInside(20)],
    ['around a nested @Transactional method', ({ prices }: Writer) => prices.evictingOutside(20)],
  ])('an invalidation %s takes effect after the commit, before the caller resumes', async (_, write) => {
    const [fresh, b, a] = [await startPod(), await startPod(), await startPod()];
    await a.as('acme', () =>
      a.prices.host.withTransaction(async () => {
        await write(a);
        expect([await b.find(), await a.find()]).toEqual([10, 10]);
      }),
    );
    expect([await fresh.find(), await a.find()]).toEqual([20, 20]);
    await until(async () => (await b.find()) === 20);
  });

  test('a cached method with a transaction of its own is cached, and falls with what it read', async () => {
    const { prices, cache, as } = await startPod();
    const doubled = () => as('acme', () => prices.doubled());
    expect([await doubled(), await doubled()]).toEqual([20, 20]);
    expect(cache.stats()['Prices.doubled'].misses).toBe(1);
    await as('acme', () => prices.evictingInside(20));
    expect(await doubled()).toBe(40);
  });

  test('a transaction of its own inside another invalidates at its own commit', async () => {
    const { prices, as, find } = await startPod();
    await find();
    const seen = await as('acme', () =>
      prices.host.withTransaction(async () => {
        await prices.host.withTransaction(Propagation.RequiresNew, () => prices.evictingInside(20));
        return find();
      }),
    );
    expect(seen).toBe(20);
  });

  test.each([Propagation.NotSupported, Propagation.Supports, Propagation.Never])(
    'propagation %s opens no transaction, so reads are cached',
    async (propagation) => {
      const { prices, cache, as, find } = await startPod();
      await find();
      await as('acme', () => prices.host.withTransaction(propagation, () => prices.find()));
      expect(cache.stats()['Prices.find'].l1Hits).toBe(1);
    },
  );
});

describe('boot', () => {
  test('is refused with nestjs-cls until context is set', async () => {
    const imports = [ClsModule.forRoot({ global: true })];
    await expect(fleet.start({ redis: false }, { imports })).rejects.toThrow(/uses nestjs-cls.*set context/);
    await fleet.start({ redis: false, context: false }, { imports });
  });

  test.each([undefined, 'replica'])('is refused with the host %p until transactions is set', async (name) => {
    const start = (transactions?: false) =>
      fleet.start({ redis: false, context: false, transactions }, { imports: [clsModule(name)] });
    await expect(start()).rejects.toThrow(/has a TransactionHost.*set transactions/);
    await start(false);
  });
});
