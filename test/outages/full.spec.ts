import { startApp } from '../support/app.js';
import { until } from '../support/waiting.js';
import { cleanUp, connected, logged, range, server, settings } from './rig.js';

afterEach(cleanUp);

const PADDING = 'x'.repeat(20_000);

describe.each(['allkeys-lru', 'volatile-lru', 'noeviction'])('with Redis full under %s', (policy) => {
  test('answers are right, invalidation wins, and every key is shared again once there is room', async () => {
    const redis = await server({ args: ['--maxmemory', '5mb', '--maxmemory-policy', policy] });
    const bare = await connected(redis.url, { l1: false });
    const a = await connected(redis.url);
    const keys = range(400);
    const truth = new Map(keys.map((key) => [key, 0]));
    const read = async ({ cache }: typeof a, key: string) =>
      (await cache.getOrCompute(key, () => [truth.get(key), PADDING], { tags: [`of ${key}`] }))[0];

    for (const round of [1, 2, 3]) {
      const readAndWrite = async (key: string, i: number) => {
        expect([await read(a, key), await read(bare, key)]).toEqual([round - 1, round - 1]);
        if (round === 3) return;
        truth.set(key, round);
        const writes = [
          () => a.cache.invalidate(key),
          () => a.cache.invalidateTags(`of ${key}`),
          () => a.cache.set(key, [round, PADDING], { tags: [`of ${key}`] }),
        ];
        expect(await writes[(i + round) % 3]()).toBe(true);
        expect([await read(bare, key), await read(a, key)]).toEqual([round, round]);
      };
      for (let at = 0; at < keys.length; at += 10) await Promise.all(keys.slice(at, at + 10).map(readAndWrite));
    }
    const refuses = policy === 'noeviction';
    expect(await redis.ask('info')).toMatch(refuses ? /errorstat_OOM/ : /evicted_keys:[1-9]/);
    expect(logged(a, /Redis is full/).length > 0).toBe(refuses);
    expect(logged(a, /unavailable/)).toEqual([]);
    expect(await redis.ask('keys', '*:lease')).toEqual([]);

    expect(await a.cache.clear()).toBe(true);
    expect((await Promise.all(keys.map((key) => bare.cache.get(key)))).filter(Boolean)).toEqual([]);
    await redis.ask('config', 'set', 'maxmemory', '0');
    await Promise.all(keys.map((key) => read(a, key)));
    expect(await Promise.all(keys.map((key) => bare.cache.get(key)))).not.toContain(undefined);
  });
});

test('a pod that boots on a Redis with no room at all can invalidate, and L1 protects the origin', async () => {
  const redis = await server();
  await redis.ask('config', 'set', 'maxmemory', '1');
  // Redis 8 refuses them a subscription, and the heartbeat then brings the news.
  const [a, b] = [await startApp(settings(redis.url)), await startApp(settings(redis.url))];
  expect(await b.cache.getOrCompute('price', () => 'old')).toBe('old');
  expect(await b.cache.getOrCompute('price', () => 'again')).toBe('old');
  expect(await a.cache.invalidate('price')).toBe(true);
  await until(async () => (await b.cache.getOrCompute('price', () => 'new')) === 'new');
  expect(logged(b, /Redis is full/)).toHaveLength(1);
});

test.each([
  ['meta', 'xf:shop:meta'],
  ['the log', '*:log'],
  ['markers', '*:t/*'],
  ['leases', '*:lease'],
])('the eviction of %s lets no outdated value in or back', async (_, pattern) => {
  const redis = await server();
  const [a, b] = [await connected(redis.url, { l1: false }), await connected(redis.url, { l1: false })];
  await a.cache.set('stored', 'old', { tags: ['tag'] });
  const load = async () => {
    await b.cache.invalidateTags('tag');
    await b.cache.set('neighbour', 'new', { tags: ['tag'] });
    expect(await redis.ask('del', ...(await redis.ask('keys', pattern)))).toBe(1);
    await b.cache.set('another', 'new', { tags: ['tag'] });
    return 'old';
  };
  await a.cache.getOrCompute('loading', load, { tags: () => ['tag'] });
  expect([await b.cache.get('stored'), await b.cache.get('loading')]).toEqual([undefined, undefined]);
  await a.cache.getOrCompute('loading', () => 'new');
  expect(await b.cache.get('loading')).toEqual({ value: 'new' });
});

test('after 100,000 short-lived tagged entries, Redis is back at its baseline with no sweeper', async () => {
  const redis = await server({ args: ['--hz', '100'] });
  const app = await connected(redis.url, { l1: false });
  const options = { ttl: '1s', tags: (key: string) => ['all', `of ${key}`] };
  for (const batch of range(100, 'batch')) {
    await Promise.all(range(1000, `${batch}-`).map((key) => app.cache.getOrCompute(key, () => key, options)));
    await app.cache.invalidateTags(`of ${batch}-0`);
  }
  await app.cache.set('last', 1, { ttl: '1s', staleIfError: '1s', tags: ['all'] });
  expect(app.count('misses')).toBe(100_000);
  const [, keys, expiring] = /keys=(\d+),expires=(\d+)/.exec(await redis.ask('info', 'keyspace'))!.map(Number);
  expect(keys).toBeGreaterThan(2);
  // The queue's own settings are the one thing that stays.
  const queueKeys = await redis.ask('keys', 'xf:{shop}:*');
  expect(queueKeys.length).toBeLessThanOrEqual(1);
  expect(keys - expiring).toBe(queueKeys.length);

  await app.close();
  await until(async () => (await redis.ask('dbsize')) === 2 + queueKeys.length, 40_000);
  expect((await redis.ask('keys', 'xf:shop:*')).sort()).toEqual(['xf:shop:log', 'xf:shop:meta']);
  expect(Number(/expired_keys:(\d+)/.exec(await redis.ask('info', 'stats'))![1])).toBeGreaterThan(199_000);
}, 120_000);
