import { setTimeout as sleep } from 'node:timers/promises';
import { freePort } from '../../scripts/servers/index.js';
import { type App, startApp } from '../support/app.js';
import { startPod } from '../support/pod.js';
import { gate, until } from '../support/waiting.js';
import { relay } from './relay.js';
import { atOnce, cleanUp, connected, down, logged, range, type Server, server, settings, timerMs, up } from './rig.js';

const program = new URL('./loader.pod.ts', import.meta.url);
const DEFAULT_TIMEOUT = { redisTimeout: undefined };

afterEach(cleanUp);

async function expectAnswersAtOnce({ cache }: App) {
  expect(cache.health()).toMatchObject({ status: 'degraded', redis: 'down' });
  const results: unknown[] = [];
  const calls = async () => {
    results.push(await cache.getOrCompute('cold', () => 'loaded'), await cache.get('other'));
    results.push(await cache.set('other', 1), await cache.invalidate('cold'));
  };
  expect(await atOnce(calls)).toBe(true);
  expect(results).toEqual(['loaded', undefined, false, false]);
}

async function expectSharing(app: App, url: string) {
  await up(app);
  const other = await connected(url);
  await until(() => app.cache.set('shared', 'from the first'));
  expect(await other.cache.get('shared')).toEqual({ value: 'from the first' });
}

describe('at boot', () => {
  test('with no Redis, calls are answered at once, one line is logged, and Redis is used when it comes', async () => {
    const port = await freePort();
    const app = await startApp(settings(`redis://127.0.0.1:${port}`));
    await expectAnswersAtOnce(app);
    await sleep(500);
    const redis = await server({ port });
    await up(app);
    expect(logged(app, /Redis is (unavailable|reachable)/)).toEqual([
      { level: 'warn', message: expect.stringContaining('ECONNREFUSED') },
      { level: 'log', message: 'Redis is reachable again' },
    ]);
    await expectSharing(app, redis.url);
  });

  test('with Redis frozen, the app starts without it', async () => {
    const redis = await server();
    redis.freeze();
    const app = await startApp(settings(redis.url, DEFAULT_TIMEOUT));
    await expectAnswersAtOnce(app);
    expect(logged(app, /no answer within redisTimeout \(500 ms\)/)).toHaveLength(1);
    redis.thaw();
    await expectSharing(app, redis.url);
  });

  test('what was loaded before the first contact does not outlive an invalidation from that time', async () => {
    const redis = await server();
    const network = await relay(redis.port);
    const other = await connected(redis.url);
    network.cut();
    const app = await startApp(settings(network.url));
    await app.cache.getOrCompute('price', () => 'old');
    await other.cache.invalidate('price');
    network.mend();
    await up(app);
    expect(await app.cache.getOrCompute('price', () => 'new')).toBe('new');
  });

  test('a refused password is logged once and never shown, and the pod connects once it is accepted', async () => {
    const redis = await server({ args: ['--requirepass', 'other'] }, { password: 'other' });
    const pod = await startPod(program, settings(`redis://:hunter2@127.0.0.1:${redis.port}`, { worker: true }));
    expect(await pod.run('load', 'key', 'loaded')).toBe('loaded');
    await until(async () =>
      /^acl_access_denied_auth:\d\d|^errorstat_WRONGPASS:count=\d\d/m.test(await redis.ask('info')),
    );
    await redis.ask('config', 'set', 'requirepass', 'hunter2');
    await until(async () => (await pod.run('health')).status === 'up');
    expect(await pod.close()).toBe(0);
    expect(pod.output().match(/Redis is unavailable: WRONGPASS/g)).toHaveLength(1);
    expect(pod.output()).not.toContain('hunter2');
  });
});

describe.each([
  ['killed', (redis: Server) => redis.kill(), (redis: Server) => redis.restart()],
  ['frozen', async (redis: Server) => redis.freeze(), async (redis: Server) => redis.thaw()],
])('with Redis %s', (_, breakIt, mend) => {
  test('the first calls wait at most redisTimeout, later ones not at all, and it recovers unaided', async () => {
    const redis = await server();
    const app = await connected(redis.url, DEFAULT_TIMEOUT);
    const states: string[] = [];
    app.cache.on('redis', ({ state }) => states.push(state));
    const [loading, origin] = [gate(), gate<string>()];
    const begun = app.cache.getOrCompute('begun', () => (loading.open(), origin.opened));
    await loading.opened;

    await breakIt(redis);
    origin.open('committing');
    const calls = Promise.all([
      begun,
      app.cache.getOrCompute('first', () => 'claiming'),
      app.cache.set('written', 1),
      app.cache.invalidateTags('tag'),
    ]);
    expect(await timerMs(() => calls)).toBeLessThanOrEqual(500);
    expect(await calls).toEqual(['committing', 'claiming', false, false]);
    await expectAnswersAtOnce(app);
    await sleep(600);
    await mend(redis);
    await up(app);
    expect(states.slice(0, 2)).toEqual(['down', 'up']);
    expect(logged(app, /Redis is unavailable/)).toHaveLength(1);
    expect(logged(app, /subscription/)).toEqual([]);
    await expectSharing(app, redis.url);
  });

  test('a hot key costs one origin call a pod for each maxStaleness', async () => {
    const redis = await server();
    const options = { ...DEFAULT_TIMEOUT, l1: { maxStaleness: 400 } };
    const apps = [await connected(redis.url, options), await connected(redis.url, options)];
    await breakIt(redis);
    await down(...apps);
    const readHot = async ({ cache }: App) => {
      const startedAt = performance.now();
      let loads = 0;
      const load = async () => (loads++, await sleep(20), 'hot');
      while (loads < 4) await Promise.all([sleep(2), ...range(50).map(() => cache.getOrCompute('hot', load))]);
      return performance.now() - startedAt;
    };
    for (const forFourLoadsMs of await Promise.all(apps.map(readHot))) expect(forFourLoadsMs).toBeGreaterThan(3 * 399);
  });
});

describe.each([
  ['restarted empty', (redis: Server) => redis.restart()],
  ['flushed', (redis: Server) => redis.ask('flushall')],
])('once Redis is %s', (_, empty) => {
  test('pods drop their copies, and each key is loaded once for all of them', async () => {
    const redis = await server();
    const apps = [await connected(redis.url), await connected(redis.url), await connected(redis.url)];
    const keys = range(20);
    const readAll = (load: () => unknown) =>
      Promise.all(apps.flatMap(({ cache }) => keys.map((key) => cache.getOrCompute(key, load))));
    await readAll(() => 'old');

    await empty(redis);
    for (const { cache } of apps) await until(async () => (await cache.inspect('key0')).tier === 'none');
    await up(...apps);
    let loads = 0;
    expect(new Set(await readAll(async () => (loads++, await sleep(50), 'new')))).toEqual(new Set(['new']));
    expect(loads).toBe(keys.length);
  });

  test('a load from before is not stored, as its invalidation may have been lost', async () => {
    const redis = await server();
    const [a, b] = [await connected(redis.url), await connected(redis.url)];
    const [loading, origin] = [gate(), gate<string>()];
    const slow = a.cache.getOrCompute('price', () => (loading.open(), origin.opened));
    await loading.opened;
    await b.cache.invalidate('price');
    await empty(redis);
    await until(async () => (await a.cache.invalidate('probe')) && b.cache.invalidate('probe'));
    origin.open('old');
    await slow;
    expect([await a.cache.get('price'), await b.cache.get('price')]).toEqual([undefined, undefined]);
  });
});

test('a restart from an older snapshot revives nothing, even for a pod that never saw the invalidation', async () => {
  const redis = await server();
  const before = await connected(redis.url);
  await before.cache.set('by key', 'old');
  await before.cache.set('by tag', 'old', { tags: ['tag'] });
  await redis.ask('save');
  await before.cache.invalidate('by key');
  await before.cache.invalidateTags('tag');
  await before.close();

  await redis.restart();
  expect(await redis.ask('keys', '*:k/by*')).toHaveLength(2);
  const { cache } = await connected(redis.url);
  expect([await cache.get('by key'), await cache.get('by tag')]).toEqual([undefined, undefined]);
});

test('after a freeze, L1 and Redis keep their entries, so nothing is loaded again', async () => {
  const redis = await server();
  const app = await connected(redis.url, DEFAULT_TIMEOUT);
  await app.cache.getOrCompute('kept', () => 'first');
  redis.freeze();
  await down(app);
  redis.thaw();
  await up(app);
  expect((await app.cache.inspect('kept')).tier).toBe('l1');
  expect(await (await connected(redis.url)).cache.get('kept')).toEqual({ value: 'first' });
});

test('leases that an outage orphaned are released on recovery, not left to lapse', async () => {
  const redis = await server();
  const network = await relay(redis.port);
  const app = await connected(network.url);
  const [loading, origin] = [gate(), gate<string>()];
  const begun = app.cache.getOrCompute('begun', () => (loading.open(), origin.opened));
  await loading.opened;
  const stalling = network.stallAt('k/unanswered');
  const unanswered = app.cache.getOrCompute('unanswered', () => 'loaded');
  await (await stalling).deliver();
  network.cut();
  origin.open('loaded');
  await Promise.all([begun, unanswered]);
  expect(await redis.ask('keys', '*:lease')).toHaveLength(2);

  // A lease that merely lapses keeps its record for minutes.
  network.mend();
  await until(async () => (await redis.ask('keys', '*:lease')).length === 0);
});

test('a subscription that falls silent is replaced, and the heartbeat brings invalidations meanwhile', async () => {
  const redis = await server();
  const network = await relay(redis.port);
  const [a, b] = [await connected(redis.url), await connected(network.url)];
  await b.cache.getOrCompute('price', () => 'old');
  network.muteSubscriptions();
  await a.cache.invalidate('price');
  await until(async () => !(await b.cache.get('price')));
  await until(() => logged(b, /The subscription was lost: no answer to PING/).length === 1);
  await up(b);
  expect(logged(b, /Redis is unavailable/)).toEqual([]);
});

describe('a busy event loop is not an outage', () => {
  const block = (ms: number) => void Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);

  test('while a reply is awaited', async () => {
    const redis = await server();
    const app = await connected(redis.url, DEFAULT_TIMEOUT);
    const states: string[] = [];
    app.cache.on('redis', ({ state }) => states.push(state));
    for (const key of range(2)) {
      const written = app.cache.invalidate(key);
      block(1200);
      expect(await written).toBe(true);
    }
    expect(await app.cache.set('after', 1)).toBe(true);
    expect(await app.cache.get('after')).toEqual({ value: 1 });
    expect([states, logged(app, /unavailable|subscription/)]).toEqual([[], []]);
  });

  test('while the connection is being made', async () => {
    const redis = await server();
    const network = await relay(redis.port);
    const stalling = network.stallAt('hello');
    const booting = startApp(settings(network.url, { queue: { redis: redis.url } }));
    const { release } = await stalling;
    block(5200);
    release();
    const app = await booting;
    expect([app.cache.health().redis, logged(app, /unavailable/)]).toEqual(['up', []]);
  });
});
