import pg from 'pg';
import { type PostgresServer, startPostgres } from '../../scripts/servers/index.js';
import { freshNamespace } from '../support/app.js';
import { killPods, type Pod, startPod } from '../support/pod.js';
import { until } from '../support/waiting.js';
import { useFleet } from './fleet.js';

const fleet = useFleet();
const program = new URL('./cls.pod.ts', import.meta.url);

let server: PostgresServer;
let pool: pg.Pool;
let a: Pod;
let b: Pod;
beforeAll(async () => {
  server = await startPostgres();
  pool = new pg.Pool({ connectionString: server.url });
  await pool.query('create table prices (tenant text, price int)');
  const options = { ...fleet.options(), namespace: freshNamespace() };
  const env = { PRICES_URL: server.url };
  // B has no L1, so what it reads shows what Redis has.
  b = await startPod(program, { ...options, worker: true, l1: false }, { env });
  a = await startPod(program, options, { env });
  await until(async () => (await a.run('health')).status === 'up');
});
beforeEach(async () => {
  await pool.query("truncate prices; insert into prices values ('acme', 10), ('globex', 70)");
  await a.run('clear');
});
afterAll(async () => {
  await killPods();
  await pool.end();
  await server.stop();
});

const find = (pod: Pod) => pod.run('as', 'acme', 'find');
const statsOf = async (pod: Pod, method: string) => (await pod.run('stats'))[`Prices.${method}`];

test('tenants in nestjs-cls have their own entries, and a worker refreshes each as its tenant', async () => {
  const readBoth = () => Promise.all(['acme', 'globex'].map((tenant) => a.run('as', tenant, 'hot')));
  expect(await readBoth()).toEqual([10, 70]);
  await pool.query('update prices set price = price + 1');
  await until(async () => (await readBoth()).join() === '11,71');
  expect((await statsOf(b, 'hot')).workerRefreshes).toBeGreaterThanOrEqual(2);
});

describe('under @nestjs-cls/transactional', () => {
  test('a read and then a rollback leave nothing uncommitted in the cache', async () => {
    await a.run('begin', 'REQUIRED');
    await a.run('inside', 'update', 20);
    expect([await a.run('inside', 'find'), await a.run('inside', 'doubled')]).toEqual([20, 40]);
    await expect(a.run('end', new Error('Roll back'))).rejects.toMatchObject({ message: 'Roll back' });
    expect([await find(a), await find(b), await a.run('as', 'acme', 'doubled')]).toEqual([10, 10, 20]);
  });

  test.each([
    ['by the service', 'byService'],
    ['in a nested @Transactional method', 'evictingInside'],
    ['around a nested @Transactional method', 'evictingOutside'],
  ])('an invalidation %s takes effect after the commit, before the caller resumes', async (_, write) => {
    await a.run('begin', 'REQUIRED');
    await a.run('inside', write, 20);
    expect([await find(b), await find(a)]).toEqual([10, 10]);
    await a.run('end');
    expect([await find(b), await find(a)]).toEqual([20, 20]);
  });

  test('a cached method with a transaction of its own is cached, and falls with what it read', async () => {
    const doubled = () => a.run('as', 'acme', 'doubled');
    expect(await doubled()).toBe(20);
    await pool.query('update prices set price = 0');
    expect(await doubled()).toBe(20);
    await a.run('as', 'acme', 'evictingInside', 20);
    expect(await doubled()).toBe(40);
  });

  test('an independent transaction inside another invalidates at its own commit', async () => {
    await find(a);
    await a.run('begin', 'REQUIRED');
    await a.run('inside', 'independently', 20);
    const seen = [await find(b), await find(a)];
    await a.run('end');
    expect(seen).toEqual([20, 20]);
  });

  test.each(['NOT_SUPPORTED', 'SUPPORTS', 'NEVER'])('%s opens none, so reads are cached', async (propagation) => {
    await find(a);
    await pool.query('update prices set price = 0');
    await a.run('begin', propagation);
    const seen = await a.run('inside', 'find');
    await a.run('end');
    expect(seen).toBe(10);
  });
});

describe('boot', () => {
  test.each([
    [{ OMIT: 'context' }, /uses nestjs-cls.*set context/],
    [{ OMIT: 'transactions' }, /has a TransactionHost.*set transactions/],
    [{ OMIT: 'transactions', CONNECTION_NAME: 'replica' }, /has a TransactionHost.*set transactions/],
  ])('is refused with %j', async (env: any, message) => {
    await expect(startPod(program, { redis: false }, { env })).rejects.toThrow(message);
  });

  test('goes ahead once both are declared false', async () => {
    const options = { redis: false, context: false, transactions: false } as const;
    const pod = await startPod(program, options, { env: { PRICES_URL: server.url } });
    expect(await find(pod)).toBe(10);
  });
});
