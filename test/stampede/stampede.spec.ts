import { type RedisServer, startRedis } from '../../scripts/servers/index.js';
import { freshNamespace } from '../support/app.js';
import { killPods, type Pod, startPod } from '../support/pod.js';

const program = new URL('./readers.pod.ts', import.meta.url);
/** A value's life begins when Redis takes it, a moment after the origin made it. */
const COMMIT_MS = 50;

let redis: RedisServer;
beforeAll(async () => {
  redis = await startRedis();
});
afterEach(killPods);
afterAll(() => redis.stop());

async function deploy(apiPods: number, workerPods: number) {
  const options = { redis: redis.url, namespace: freshNamespace() };
  const start = (count: number, worker: boolean) =>
    Promise.all(Array.from({ length: count }, () => startPod(program, { ...options, worker })));
  return { workers: await start(workerPods, true), apis: await start(apiPods, false) };
}

async function originCalls(pods: Pod[]) {
  const counts = await Promise.all(pods.map((pod) => pod.run<number>('originCalls')));
  return counts.reduce((sum, count) => sum + count, 0);
}

test('15,000 callers of a cold key on four pods make one origin call', async () => {
  const { apis } = await deploy(4, 0);
  const values = await Promise.all(apis.map((pod) => pod.run('burst', 3750)));
  expect(await originCalls(apis)).toBe(1);
  expect(new Set(values.flat()).size).toBe(1);
});

describe('a hot key with a TTL of 2 s and an origin of 100 ms, on four pods', () => {
  const TTLS = 8;

  async function readHotKey(apis: Pod[], workers: Pod[]) {
    await Promise.all(apis.map((pod) => pod.run('prime', 'hot', 1)));
    const results = await Promise.all(apis.map((pod, i) => pod.run('read', 'hot', 1, 200, TTLS * 2000, i + 1)));
    for (const { reads, values, waitedFor, oldestMs } of results) {
      expect(reads).toBeGreaterThan(2500);
      expect(values).toBeGreaterThan(TTLS);
      expect(waitedFor).toBe(0);
      expect(oldestMs).toBeLessThanOrEqual(2000);
    }
    const refreshes = (await originCalls([...apis, ...workers])) - 1;
    expect(refreshes / TTLS).toBeLessThanOrEqual(1.35);
    return refreshes;
  }

  test('is refreshed on the worker pod, and no read waits or is past its TTL', async () => {
    const { apis, workers } = await deploy(4, 1);
    const refreshes = await readHotKey(apis, workers);
    expect(await originCalls(workers)).toBe(refreshes);
  });

  test('is taken over by its readers when there is no worker, and still no read waits', async () => {
    const { apis } = await deploy(4, 0);
    const refreshes = await readHotKey(apis, []);
    const stats = await Promise.all(apis.map(async (pod) => (await pod.run('stats'))['Reports.hot']));
    expect(stats.reduce((sum, { takeovers, localRefreshes }) => sum + takeovers + localRefreshes, 0)).toBe(refreshes);
    expect(apis.map((pod) => pod.output()).join()).toContain('No worker is alive in namespace');
  });
});

test('with 30 keys at 15 reads a second, at most 1% of expiries make a reader wait', async () => {
  const { apis } = await deploy(1, 1);
  await apis[0].run('prime', 'warm', 30);
  const { values, waitedFor, oldestMs } = await apis[0].run('read', 'warm', 30, 15, 28_000, 7);
  const expiries = values - 30;
  expect(expiries).toBeGreaterThanOrEqual(200);
  expect(waitedFor / expiries).toBeLessThanOrEqual(0.01);
  expect(oldestMs).toBeLessThanOrEqual(4000 + COMMIT_MS);
});
