import { setTimeout as sleep } from 'node:timers/promises';
import { NotFoundException } from '@nestjs/common';
import { XFETCH_QUEUE, XFetchCached, XFetchTimeoutError } from 'nestjs-xfetch';
import { until } from '../support/waiting.js';
import { counting, pauseNext, REFRESHED_ON_NEXT_READ, subjectOf, useFleet } from './fleet.js';

const fleet = useFleet();
const lifetimeOf = ({ ageMs, expiresInMs }: any) => ageMs + expiresInMs;
const down = new Error('The origin is down');

describe('a TTL', () => {
  test.each([
    [30_000, 30_000],
    ['30s', 30_000],
    ['30 s', 30_000],
    ['30 seconds', 30_000],
    ['30S', 30_000],
    ['1.5h', 5_400_000],
  ])('of %p gives one lifetime in both tiers, by decorator, service and module default', async (ttl, expectedMs) => {
    const { a, b } = await fleet.deploy({ ttl }, counting(), { defaults: { ttl: '7d' } });
    const defaulted = await fleet.start({ defaults: { ttl } });
    const startedAt = performance.now();
    await a.read();
    await a.cache.getOrCompute('computed', () => 1, { ttl });
    await a.cache.set('set', 1, { ttl });
    await defaulted.cache.getOrCompute('defaulted', () => 1);

    const seen = await Promise.all([
      ...[a.inspect(), a.cache.inspect('computed'), defaulted.cache.inspect('defaulted')],
      ...[b.inspect(), b.cache.inspect('computed'), b.cache.inspect('defaulted'), b.cache.inspect('set')],
    ]);
    expect(seen.map(({ tier }) => tier)).toEqual(['l1', 'l1', 'l1', 'l2', 'l2', 'l2', 'l2']);
    const keys = await fleet.keys();
    for (const entry of seen) {
      const inRedis = await fleet.client().pttl(keys.find((key) => key.endsWith(entry.key))!);
      expect(lifetimeOf(entry)).toBe(expectedMs);
      for (const leftMs of [inRedis, entry.expiresInMs!]) {
        expect(leftMs).toBeLessThanOrEqual(expectedMs);
        // A pod counts from when it asked Redis, so the time of that request is taken off twice.
        expect(leftMs).toBeGreaterThan(expectedMs - 2 * (performance.now() - startedAt) - 5);
      }
    }
  });

  test('is a minute by default, and can be given with beta as plain arguments', async () => {
    class Plain {
      @XFetchCached()
      async bare() {}
      @XFetchCached('5s', 2)
      async short() {}
    }
    const { cache, get } = await fleet.start({}, { providers: [Plain] });
    await Promise.all([get(Plain).bare(), get(Plain).short()]);
    expect(lifetimeOf(await cache.inspectCall(get(Plain), 'bare'))).toBe(60_000);
    expect(lifetimeOf(await cache.inspectCall(get(Plain), 'short'))).toBe(5000);
  });

  test('ends the entry in both tiers, also on a pod that read it late', async () => {
    const { a, b } = await fleet.deploy({ ttl: 400, beta: 0 });
    await Promise.all([a.read('x'), a.read('y')]);
    await sleep(200);
    const [x, y] = [await a.read('x'), await b.read('y')];
    await sleep(x <= 2 && y <= 2 ? 205 : 405);
    expect(await a.read('x')).toBeGreaterThan(x);
    expect(await b.read('y')).toBeGreaterThan(y);
  });

  test.each([
    [NaN, 'not NaN'],
    [-1, 'not -1'],
    [Infinity, 'not Infinity'],
    ['soon', "not 'soon'"],
    ['', "not ''"],
    ['-5s', "not '-5s'"],
    [null, 'not null'],
    ['30', "with a unit such as '30s' or '30ms', not '30'"],
  ])('of %p is refused, with the option, the value and the method', async (ttl: any, cause) => {
    const refusal = (where: string) => new RegExp(`^${where}: ttl must be .*${cause}$`);
    const { cache } = await fleet.start();
    expect(() => subjectOf({ ttl }, counting())).toThrow(refusal('Subject.read'));
    await expect(cache.getOrCompute('k', () => 1, { ttl })).rejects.toThrow(refusal('XFetchCacheService.getOrCompute'));
    await expect(cache.set('k', 1, { ttl })).rejects.toThrow(refusal('XFetchCacheService.set'));
    await expect(fleet.start({ defaults: { ttl } })).rejects.toThrow(refusal('XFetchCacheModule.forRoot defaults'));
  });

  test('can depend on the result and the arguments, and 0 stores nothing', async () => {
    const ttl = (found: boolean, seconds: number) => (found ? `${seconds}s` : 0);
    const { a, b, load } = await fleet.deploy({ ttl }, (seconds) => seconds > 0);
    for (const pod of [a, b, a]) expect([await pod.read(40), await pod.read(-1)]).toEqual([true, false]);
    expect(load.mock.calls.flat()).toEqual([40, -1, -1, -1]);
    expect(lifetimeOf(await b.inspect(40))).toBe(40_000);
    expect(await a.inspect(-1)).toMatchObject({ tier: 'none', lease: undefined });
  });

  test('from a function is checked, and a bad one leaves no lease', async () => {
    const { a } = await fleet.deploy({ ttl: () => undefined as any });
    await expect(a.read()).rejects.toThrow(/^Subject.read: ttl\(\) must be a duration.*not undefined$/);
    expect(await a.inspect()).toMatchObject({ tier: 'none', lease: undefined });
  });
});

test('after every kind of write, every entry, lease and marker in Redis expires', async () => {
  const { a, load } = await fleet.deploy({ tags: (n) => [`late:${n}`], staleIfError: '1m' });
  await a.cache.clear();
  await a.read(1);
  await a.cache.getOrCompute('outer', () => a.read(1), { tags: ['fixed'], version: 2 });
  await a.cache.getOrComputeMany(['m1', 'm2'], async () => new Map());
  await a.cache.set('set', 1, { tags: ['fixed'] });
  await a.cache.getOrCompute('fails', () => Promise.reject(down)).catch(() => {});
  await a.cache.invalidate('m1', 'never stored');
  await a.cache.invalidateTags('never used');
  await a.cache.invalidateCall(a.subject, 'read', 3);
  const paused = pauseNext(load);
  const loading = a.read(2);
  await paused.begun;

  // The queue's settings are one key for the whole namespace.
  const keys = (await fleet.keys()).filter((key) => !key.endsWith(`${XFETCH_QUEUE}:meta`));
  const lifetimes = await Promise.all(keys.map((key) => fleet.client().pttl(key)));
  expect(keys.length).toBeGreaterThan(8);
  expect(keys.filter((_, i) => lifetimes[i] === -1)).toEqual([]);
  paused.finish(0);
  await loading;
});

describe('staleWhileRevalidate', () => {
  test('serves the old value on every pod while one refresh runs', async () => {
    const ttl = (value: unknown) => (value === 'new' ? '1m' : 1);
    const { a, b, load } = await fleet.deploy({ ...REFRESHED_ON_NEXT_READ, ttl }, () => 'old', { worker: true });
    await a.read();
    await a.expiry();
    const refresh = pauseNext(load);
    expect([await a.read(), await b.read()]).toEqual(['old', 'old']);
    await refresh.begun;
    expect([await a.read(), await b.read()]).toEqual(['old', 'old']);
    expect(a.count('staleServes')).toBe(2);
    refresh.finish('new');
    await until(async () => (await a.read()) === 'new' && (await b.read()) === 'new');
    expect(load).toHaveBeenCalledTimes(2);
  });

  test('ends when its time is up', async () => {
    const { a, b } = await fleet.deploy({ ttl: 20, staleWhileRevalidate: 30, beta: 0 });
    await Promise.all([a.read('x'), a.read('y')]);
    await sleep(60);
    expect([await a.read('x'), await b.read('y')]).toEqual([3, 4]);
  });

  test.each([true, false])('backs off while the refresh fails, with a worker: %p', async (worker) => {
    const refresh = worker ? 'queue' : 'local';
    const { a, load } = await fleet.deploy({ ...REFRESHED_ON_NEXT_READ, refresh }, () => 'old', { worker });
    await a.read();
    const triedAt: number[] = [];
    load.mockImplementation(() => (triedAt.push(performance.now()) <= 3 ? Promise.reject(down) : 'new'));
    await until(async () => (await a.read()) === 'new');
    for (const [i, leastMs] of [100, 200, 400].entries()) expect(triedAt[i + 1] - triedAt[i]).toBeGreaterThan(leastMs);
    expect(a.count('misses')).toBe(1);
  });

  test('never serves an invalidated value', async () => {
    const { a } = await fleet.deploy({ ...REFRESHED_ON_NEXT_READ, tags: ['t'] });
    await a.read();
    await a.expiry();
    await a.cache.invalidateTags('t');
    expect(await a.read()).toBe(2);
  });
});

describe('staleIfError', () => {
  async function expired(options = {}) {
    const ttl = (value: unknown) => (value === 'old' ? 20 : '1m');
    const pods = await fleet.deploy({ ttl, staleIfError: '1m', tags: ['t'], ...options }, () => 'old');
    await pods.a.read();
    await pods.a.expiry();
    pods.load.mockClear().mockImplementation(() => Promise.reject(down));
    return pods;
  }

  test('hides an origin that fails for 3 s across an expiry, and retries back off', async () => {
    const { a, b, load } = await fleet.deploy({ ttl: 500, staleIfError: '1m' }, () => 'old', { worker: true });
    await a.read();
    const triedAt: number[] = [];
    load.mockImplementation(() => {
      triedAt.push(performance.now());
      throw down;
    });
    const startedAt = performance.now();
    const seen = new Set();
    while (performance.now() < startedAt + 3000) {
      for (const value of await Promise.all([a.read(), b.read(), sleep(5, 'old')])) seen.add(value);
    }
    expect([...seen]).toEqual(['old']);
    // Delays that double from 100 ms allow five tries a pod in 3 s, and the worker's one.
    expect(triedAt.length).toBeGreaterThanOrEqual(2);
    expect(triedAt.length).toBeLessThanOrEqual(12);

    load.mockImplementation(() => 'new');
    await until(async () => (await a.read()) === 'new');
  });

  test('serves from Redis on a pod that never had the value', async () => {
    const { b } = await expired();
    expect(await b.read()).toBe('old');
    expect([b.count('errors'), b.count('staleServes')]).toEqual([1, 1]);
  });

  test('is not used while the origin answers', async () => {
    const { a, load } = await expired();
    load.mockImplementation(() => 'new');
    expect(await a.read()).toBe('new');
  });

  test('covers a timeout', async () => {
    const { a, load } = await expired({ timeout: 500 });
    pauseNext(load);
    expect(await a.read()).toBe('old');
  });

  test('passes a 4xx on, and then has no old value left to serve', async () => {
    const { a, b, load } = await expired();
    load.mockImplementationOnce(() => Promise.reject(new NotFoundException()));
    await expect(a.read()).rejects.toBeInstanceOf(NotFoundException);
    await expect(a.read()).rejects.toBe(down);
    await expect(b.read()).rejects.toBe(down);
  });

  test('ends when its time is up', async () => {
    const { a } = await expired({ staleIfError: 30 });
    await sleep(40);
    await expect(a.read()).rejects.toBe(down);
  });

  test.each([
    ['clear', (pod: any) => pod.cache.clear()],
    ['invalidateTags', (pod: any) => pod.cache.invalidateTags('t')],
    ['invalidateCall', (pod: any) => pod.cache.invalidateCall(pod.subject, 'read')],
  ])('gives the error, not the old value, after %s', async (_, invalidate) => {
    const { a, b } = await expired();
    expect(await a.read()).toBe('old');
    await invalidate(b);
    await fleet.caughtUp(a, b);
    await expect(a.read()).rejects.toBe(down);
    await expect(b.read()).rejects.toBe(down);
  });

  test('gives the error when the invalidation comes during the failing load', async () => {
    const { a, load } = await expired();
    const paused = pauseNext(load);
    const reading = a.read();
    await paused.begun;
    await a.cache.invalidateTags('t');
    paused.fail(down);
    await expect(reading).rejects.toBe(down);
  });

  test("gives the error when the invalidation comes during the wait for another pod's failing load", async () => {
    const { a, b, load } = await expired();
    const paused = pauseNext(load);
    const loading = a.read().catch(() => {});
    await paused.begun;
    const waiting = b.read();
    const [lease] = (await fleet.keys()).filter((key) => key.endsWith(':lease'));
    // The last field of a lease says that a pod waits for it.
    await until(async () => (await fleet.client().get(lease))!.endsWith(' 1'));
    await b.cache.invalidateTags('t');
    paused.fail(down);
    await expect(waiting).rejects.toBe(down);
    await loading;
  });
});

describe('timeout', () => {
  test('fails a load, aborts its signal, and keeps its late result out', async () => {
    const { cache } = await fleet.start();
    const load = counting();
    const paused = pauseNext(load);
    const reading = cache.getOrCompute('k', (signal) => load(signal), { timeout: 500 });
    await expect(reading).rejects.toBeInstanceOf(XFetchTimeoutError);
    await expect(reading).rejects.toThrow('500 ms');
    expect(load.mock.calls[0][0].aborted).toBe(true);
    paused.finish('late');
    expect(await cache.getOrCompute('k', () => 'next')).toBe('next');
  });

  test("fails a wait for another pod's load, which goes on", async () => {
    const [a, b] = [await fleet.start(), await fleet.start()];
    const load = counting();
    const paused = pauseNext(load);
    const holder = a.cache.getOrCompute('k', load);
    await paused.begun;
    await expect(b.cache.getOrCompute('k', load, { timeout: 50 })).rejects.toBeInstanceOf(XFetchTimeoutError);
    paused.finish('value');
    expect([await holder, await b.cache.getOrCompute('k', load)]).toEqual(['value', 'value']);
    expect(load).toHaveBeenCalledTimes(1);
  });

  test('of one caller does not fail another who has none', async () => {
    const { cache } = await fleet.start();
    const load = counting();
    pauseNext(load);
    const hasty = cache.getOrCompute('k', load, { timeout: 500 });
    const patient = cache.getOrCompute('k', load);
    await expect(hasty).rejects.toBeInstanceOf(XFetchTimeoutError);
    expect(await patient).toBe(1);
  });
});
