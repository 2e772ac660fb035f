import { jest } from '@jest/globals';
import { Injectable } from '@nestjs/common';
import { Redis } from 'ioredis';
import { XFetchCached } from 'nestjs-xfetch';
import { type RedisServer, startRedis } from '../../scripts/servers/index.js';
import { type App, closeApps, freshNamespace, startApp } from '../support/app.js';
import { until } from '../support/waiting.js';

const MIB = 2 ** 20;
const PASSWORD = 'secret-password';

@Injectable()
class Files {
  loads = 0;

  @XFetchCached('1m')
  async text(character: string, length: number) {
    this.loads++;
    return character.repeat(length);
  }

  @XFetchCached('1m')
  async nested(depth: number) {
    this.loads++;
    return nest(depth);
  }

  @XFetchCached({ ttl: '2s', beta: 1000 })
  async early(_input: unknown) {
    return ++this.loads;
  }

  @XFetchCached({ ttl: '2s', beta: 1000, staleIfError: '1m' })
  async failsToRefresh(input: string) {
    if (this.loads++ > 0) throw new Error(`no ${input}`);
    return input;
  }
}

function nest(depth: number) {
  let value: any = 'secret';
  for (let i = 0; i < depth; i++) value = { inner: value };
  return value;
}

function depthOf(value: any) {
  let depth = 0;
  for (; value !== 'secret'; depth++) value = value.inner;
  return depth;
}

let redis: RedisServer;
let client: Redis;
beforeAll(async () => {
  redis = await startRedis({ args: ['--requirepass', PASSWORD] });
  client = new Redis({ host: '127.0.0.1', port: redis.port, password: PASSWORD });
});
afterEach(async () => {
  jest.restoreAllMocks();
  await closeApps();
});
afterAll(async () => {
  client.disconnect();
  await redis.stop();
});

async function start(options = {}, password = PASSWORD) {
  const namespace = freshNamespace();
  const url = `redis://:${password}@127.0.0.1:${redis.port}`;
  const app = await startApp({ redis: url, namespace, redisTimeout: '5s', ...options }, { providers: [Files] });
  return { app, files: app.get(Files), stored: () => client.keys(`xf:${namespace}:m/*`) };
}

/** Every warning and error, once it is known that no line holds an argument, a value or a password. */
function complaints({ logs }: App) {
  expect(JSON.stringify(logs)).not.toContain('secret');
  return logs.filter(({ level }) => level !== 'log').map(({ message }) => message);
}

test('a value just under 16 MiB is cached', async () => {
  const { app, files, stored } = await start();
  for (let i = 0; i < 2; i++) expect(await files.text('x', 16 * MIB - 100)).toHaveLength(16 * MIB - 100);
  expect(files.loads).toBe(1);
  expect(await stored()).toHaveLength(1);
  expect(complaints(app)).toEqual([]);
});

test.each([
  ['the default of 16 MiB', {}, 'secret', 3 * MIB, 16 * MIB],
  ['maxValueBytes, in bytes and not characters', { maxValueBytes: 1000 }, '€', 400, 1000],
])('a value past %s reaches its callers uncached, with one log line', async (_, options, text, times, limit) => {
  const { app, files, stored } = await start(options);
  const values = await Promise.all([files.text(text, times), files.text(text, times)]);
  values.push(await files.text(text, times));
  expect(values.map((value) => value === text.repeat(times))).toEqual([true, true, true]);
  expect(files.loads).toBe(2);
  expect(await stored()).toEqual([]);
  expect(complaints(app)).toEqual([
    expect.stringContaining(`Files.text is not cached: it is larger than maxValueBytes (${limit})`),
  ]);
});

test('a value nested 500 deep is cached', async () => {
  const { files } = await start();
  for (let i = 0; i < 3; i++) expect(depthOf(await files.nested(500))).toBe(500);
  expect(files.loads).toBe(1);
});

test.each([501, 100_000])('a value nested %i deep reaches its caller uncached, with one log line', async (depth) => {
  const { app, files, stored } = await start();
  for (let i = 0; i < 2; i++) expect(depthOf(await files.nested(depth))).toBe(depth);
  expect(files.loads).toBe(2);
  expect(await stored()).toEqual([]);
  expect(complaints(app)).toEqual([expect.stringMatching(/Files.nested is not cached: .*more than 500 levels deep/)]);
});

test('arguments nested too deep for a key are refused with the cause', async () => {
  const { files } = await start();
  await expect(files.early(nest(100_000))).rejects.toThrow(/Files.early cannot form a cache key.*levels deep/);
});

test('a job just under 64 KiB goes to the worker', async () => {
  const { app, files } = await start();
  await until(async () => (await files.early('x'.repeat(65_000))) && app.count('workerRefreshes') > 0);
  expect(complaints(app)).toEqual([]);
});

test('a job past 64 KiB refreshes in-process, with one log line', async () => {
  const { app, files } = await start();
  await until(async () => (await files.early('secret'.repeat(11_000))) > 2);
  expect([app.count('misses'), app.count('workerRefreshes')]).toEqual([1, 0]);
  expect(complaints(app)).toEqual([
    expect.stringContaining('Files.early refreshes in-process, as its arguments take over 65536 bytes'),
  ]);
});

test("a failing refresh is logged once, without its error's message", async () => {
  const { app, files } = await start();
  await until(async () => (await files.failsToRefresh('secret')) && app.count('errors') >= 3);
  expect(complaints(app)).toEqual([expect.stringContaining('A refresh of Files.failsToRefresh failed with Error')]);
});

test('a refused password makes one log line, which does not hold it', async () => {
  const refusals = async () => Number(/WRONGPASS:count=(\d+)/.exec(await client.info('errorstats'))?.[1] ?? 0);
  const { app, files } = await start({ redisTimeout: '500ms' }, 'secret-but-wrong');
  await until(async () => (await files.early(1)) > 1 && (await refusals()) > 20);
  expect(complaints(app)).toEqual([expect.stringContaining('Redis is unavailable')]);
});

test('a topic is logged once a minute, with the count of the lines that were left out', async () => {
  const { app, files } = await start({ redis: false, maxValueBytes: 10 });
  for (let i = 0; i < 1000; i++) await files.text('secret', 10 + i);
  await files.nested(501);
  expect(complaints(app)).toHaveLength(2);

  const now = performance.now.bind(performance);
  jest.spyOn(performance, 'now').mockImplementation(() => now() + 60_000);
  for (let i = 0; i < 2; i++) await files.text('secret', 10);
  expect(complaints(app).slice(2)).toEqual([expect.stringContaining('(999 more like it were not logged)')]);
});
