import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { startApp } from '../support/app.js';
import { gate, until } from '../support/waiting.js';
import { relay } from './relay.js';
import { cleanUp, connected, down, logged, PREFIX, server, settings, up } from './rig.js';
import { exercise, Shop } from './shop.js';

afterEach(cleanUp);

const SUITED = ['--maxmemory', '64mb', '--maxmemory-policy', 'volatile-lru'];

async function serverWithUser(rules: string, args: string[] = []) {
  const redis = await server({ args });
  await redis.ask('acl', 'setuser', 'cache', 'on', '>secret', ...rules.split(/\s+/));
  return { ...redis, userUrl: `redis://cache:secret@127.0.0.1:${redis.port}` };
}

describe('advice', () => {
  test.each([
    [[], /no maxmemory/],
    [['--maxmemory', '64mb'], /noeviction it stops caching/],
    [['--maxmemory', '64mb', '--maxmemory-policy', 'allkeys-lru'], /can evict refresh jobs/],
    [[...SUITED, '--save', '60 1'], /Redis: Persistence/],
    [['--appendonly', 'yes'], /no maxmemory.*Persistence/],
    [['--rename-command', 'CONFIG', ''], /no maxmemory/],
  ])('for a server with %j is one line', async (args, advice) => {
    const app = await connected((await server({ args })).url);
    await until(() => logged(app, /Advice/).length > 0);
    expect(logged(app, /Advice/)).toEqual([{ level: 'log', message: expect.stringMatching(advice) }]);
  });

  test('is not given for a server that suits, nor sought again after an outage', async () => {
    const redis = await server({ args: SUITED });
    const network = await relay(redis.port);
    const app = await connected(network.url);
    await app.cache.invalidate('behind the questions');
    network.cut();
    await down(app);
    network.mend();
    await up(app);
    await app.cache.invalidate('behind the questions');
    expect(logged(app, /Advice/)).toEqual([]);
    expect(await redis.ask('info', 'commandstats')).toMatch(/cmdstat_config\|get:calls=1,/);
  });
});

describe('an ACL', () => {
  test('as the manual gives it, which forbids CONFIG, is enough for everything', async () => {
    const rules = /ACL SETUSER cache on >\S+ (.+)/.exec(readFileSync('docs/redis.md', 'utf8'))![1];
    const redis = await serverWithUser(rules);
    await exercise(redis.userUrl);
    const denied = (await redis.ask('acl', 'log')).map((entry: string[]) => entry[entry.indexOf('object') + 1]);
    expect(denied).toEqual(['config|get']);
  });

  test('that denies pub/sub costs only speed: one load, and invalidations still arrive', async () => {
    const redis = await serverWithUser('~* resetchannels +@all');
    const [a, b] = [await startApp(settings(redis.userUrl)), await startApp(settings(redis.userUrl))];
    const [loading, origin] = [gate(), gate<string>()];
    const held = a.cache.getOrCompute('price', () => (loading.open(), origin.opened));
    await loading.opened;
    const waited = b.cache.getOrCompute('price', () => 'a second load');
    await sleep(200);
    origin.open('old');
    expect([await held, await waited]).toEqual(['old', 'old']);

    expect(await a.cache.invalidate('price')).toBe(true);
    await until(async () => !(await b.cache.get('price')));
    expect(b.cache.health()).toMatchObject({ status: 'degraded', redis: 'up', channel: 'down' });
    expect(logged(b, /subscription.*NOPERM/)).toHaveLength(2);
    await redis.ask('acl', 'setuser', 'cache', 'allchannels');
    await up(a, b);
  });

  test('that denies INFO is named as the cause, and calls are answered', async () => {
    const redis = await serverWithUser('~* &* +@all -@dangerous');
    const app = await startApp(settings(redis.userUrl, { queue: { redis: redis.url } }));
    expect(await app.cache.getOrCompute('key', () => 'loaded')).toBe('loaded');
    expect(logged(app, /Redis is unavailable: .*needs INFO/)).toHaveLength(1);
    await redis.ask('acl', 'setuser', 'cache', '+info');
    await up(app);
  });
});

test('a database that does not exist is an outage, and database 0 is left alone', async () => {
  const redis = await server({ args: ['--databases', '2'] });
  const app = await startApp(settings(`${redis.url}/7`, { worker: true }));
  expect(await app.cache.getOrCompute('key', () => 'loaded')).toBe('loaded');
  expect(logged(app, /Redis is unavailable: .*DB index/)).toHaveLength(1);
  await until(async () => /errorstat_ERR:count=\d\d/.test(await redis.ask('info', 'errorstats')));
  expect(await redis.ask('keys', '*')).toEqual([]);
});

test('a replica in place of a master is an outage that says so', async () => {
  const [master, replica] = [await server(), await server()];
  const app = await connected(replica.url);
  await replica.ask('replicaof', '127.0.0.1', master.port);
  await down(app);
  expect(logged(app, /Redis is unavailable: .*(READONLY|read only)/)).toHaveLength(1);
});

test('the cache carries on when Redis forgets its scripts', async () => {
  const redis = await server();
  const app = await connected(redis.url, { l1: false });
  await app.cache.set('key', 1);
  await redis.ask('script', 'flush');
  expect([await app.cache.set('key', 2), await app.cache.get('key')]).toEqual([true, { value: 2 }]);
  expect(logged(app, /unavailable/)).toEqual([]);
});

test('databases, namespaces and key prefixes share no entry, invalidation or job', async () => {
  const redis = await server();
  const worker = { worker: true };
  const apps = [
    await connected(redis.url, worker, [Shop]),
    await connected(`${redis.url}/1`, worker, [Shop]),
    await connected({ url: redis.url, db: 2 }, worker, [Shop]),
    await connected({ url: redis.url, keyPrefix: 'other:' }, worker, [Shop]),
    await connected(redis.url, { ...worker, namespace: 'shop:k' }, [Shop]),
  ];
  for (const [i, { cache }] of apps.entries()) {
    expect(await cache.getOrCompute('key', () => i, { tags: ['tag'] })).toBe(i);
  }
  const removals = [
    ({ cache }: (typeof apps)[0]) => cache.invalidate('key'),
    ({ cache }: (typeof apps)[0]) => cache.invalidateTags('tag'),
    ({ cache }: (typeof apps)[0]) => cache.clear(),
  ];
  for (const remove of removals) await remove(apps[0]);
  for (const [i, app] of [...apps.entries()].slice(1)) {
    await app.cache.invalidate('catches up');
    expect([(await app.cache.inspect('key')).tier, await app.cache.get('key')]).toEqual(['l1', { value: i }]);
  }

  await until(async () => (await apps[3].get(Shop).ticker(1), apps[3].count('workerRefreshes') > 0));
  expect(apps.map((app) => app.get(Shop).ticks > 0)).toEqual([false, false, false, true, false]);
  expect(await redis.ask('exists', `other:${PREFIX}k/key`)).toBe(1);
});

test.each<[string, (record: string) => string | Buffer]>([
  ['empty', () => ''],
  ['bytes that are not text', () => Buffer.from([0xff, 0xfe, 0, 1])],
  ['of a newer format', (record) => `2${record.slice(1)}`],
  ['of a much newer format', (record) => `12${record.slice(1)}`],
  ['cut in its header', (record) => record.slice(0, 40)],
  ['cut in its value', (record) => record.slice(0, -3)],
  ['a header and noise', (record) => `${record.split('\n')[0]}\n\u0000{]`],
])('an entry that is %s is a miss for that key alone, and is replaced', async (_, damage) => {
  const redis = await server();
  const app = await connected(redis.url, { l1: false });
  const { cache } = app;
  for (const key of ['bad', 'good']) await cache.set(key, { name: 'stored', at: new Date(0) });
  await redis.ask('set', `${PREFIX}k/bad`, damage(await redis.ask('get', `${PREFIX}k/bad`)), 'keepttl');

  expect(await cache.get('bad')).toBeUndefined();
  const values = await Promise.all(['bad', 'good'].map((key) => cache.getOrCompute<unknown>(key, () => 'loaded')));
  expect(values).toEqual(['loaded', { name: 'stored', at: new Date(0) }]);
  expect(await cache.get('bad')).toEqual({ value: 'loaded' });
  expect(logged(app, /unavailable/)).toEqual([]);
});

test.each(['k/bad', 'k/bad:lease', '*:t/bad'])('a key of another type at %s harms no other key', async (pattern) => {
  const redis = await server();
  const app = await connected(redis.url, { l1: false });
  const read = (key: string, value: string) => app.cache.getOrCompute(key, () => value, { tags: [key] });
  await Promise.all([read('bad', 'stored'), read('good', 'stored')]);
  const [key = PREFIX + pattern] = await redis.ask('keys', PREFIX + pattern);
  await redis.ask('del', pattern.endsWith('lease') ? `${PREFIX}k/bad` : key);
  await redis.ask('hset', key, 'field', 1);
  expect(await Promise.all([read('bad', 'loaded'), read('good', 'loaded')])).toEqual(['loaded', 'stored']);
  expect(logged(app, /unavailable|is full/)).toEqual([]);
});
