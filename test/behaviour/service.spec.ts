import { jest } from '@jest/globals';
import { Redis } from 'ioredis';
import { until } from '../support/waiting.js';
import { counting, type Load, pauseNext, REFRESHED_ON_NEXT_READ, useFleet } from './fleet.js';

const fleet = useFleet();
const down = new Error('The origin is down');

describe.each([
  ['on Redis', {}],
  ['with redis: false', { redis: false as const }],
])('getOrCompute %s', (_, options) => {
  test('loads once for many callers, and get and set share its entries', async () => {
    const { cache } = await fleet.start(options);
    const load = counting();
    expect(await cache.get('k')).toBeUndefined();
    expect(await Promise.all([1, 2, 3].map(() => cache.getOrCompute('k', load)))).toEqual([1, 1, 1]);
    expect(await cache.get('k')).toEqual({ value: 1 });
    expect(await cache.set('k', 'set')).toBe(true);
    expect(await cache.getOrCompute('k', load)).toBe('set');
  });

  test('gives every caller the error as it was thrown, and does not cache it', async () => {
    const { cache } = await fleet.start(options);
    const load = counting().mockImplementationOnce(() => {
      throw down;
    });
    const results = await Promise.all([1, 2].map(() => cache.getOrCompute('k', load).catch((error) => error)));
    for (const error of results) expect(error).toBe(down);
    expect(await cache.getOrCompute('k', load)).toBe(1);
  });

  test("is not failed by the first caller's abort", async () => {
    const { cache } = await fleet.start(options);
    const [load, controller] = [counting(), new AbortController()];
    const paused = pauseNext(load);
    const leaving = cache.getOrCompute('k', load, { signal: controller.signal });
    const staying = cache.getOrCompute('k', load);
    await paused.begun;
    controller.abort(down);
    await expect(leaving).rejects.toBe(down);
    expect(load.mock.calls[0][0].aborted).toBe(false);
    paused.finish('value');
    expect([await staying, await cache.get('k')]).toEqual(['value', { value: 'value' }]);
  });

  test('aborts the load when no caller is left, and the next caller starts afresh', async () => {
    const { cache, count } = await fleet.start(options);
    const [load, controller] = [counting(), new AbortController()];
    const paused = pauseNext(load);
    const callers = [1, 2].map(() => cache.getOrCompute('k', load, { signal: controller.signal }).catch((e) => e));
    await paused.begun;
    controller.abort(down);
    expect(await Promise.all(callers)).toEqual([down, down]);
    expect(load.mock.calls[0][0].reason).toBe(down);
    paused.finish('partial');
    expect([await cache.getOrCompute('k', load), count('errors')]).toEqual([1, 0]);
  });

  test('refuses a signal that is already aborted, even for a hit', async () => {
    const { cache } = await fleet.start(options);
    await cache.getOrCompute('k', () => 1);
    await expect(cache.getOrCompute('k', () => 1, { signal: AbortSignal.abort(down) })).rejects.toBe(down);
  });

  test("refreshes in-process, with a signal that is not the caller's", async () => {
    const { cache, count } = await fleet.start(options);
    const load = counting();
    await until(async () => {
      const controller = new AbortController();
      const value = await cache.getOrCompute('k', load, { ...REFRESHED_ON_NEXT_READ, signal: controller.signal });
      controller.abort();
      return value === 2;
    });
    expect([count('misses'), load.mock.calls[1][0].aborted]).toEqual([1, false]);
  });

  test('fails, and does not hang, when a load asks for its own key', async () => {
    const { a } = await fleet.deploy({}, (key) => a.cache.getOrCompute(key, () => a.read(key)), options);
    await expect(a.read('k')).rejects.toThrow('Subject.read asked for the key that it is loading');
    const itself = (): Promise<unknown> => a.cache.getOrCompute('self', itself);
    await expect(itself()).rejects.toThrow('asked for the key that it is loading');
  });
});

test('a method that calls itself with the same key fails, and with another key it recurses', async () => {
  const { a } = await fleet.deploy({}, async (n: number) => (n === 0 ? 0 : n + (await a.read(n < 0 ? n : n - 1))));
  await expect(a.read(-1)).rejects.toThrow('Subject.read asked for the key that it is loading');
  expect(await a.read(10)).toBe(55);
});

/** Commands about `subject` that go out with no reply read between them are one trip. */
async function roundTrips(subject: string, work: () => Promise<unknown>) {
  // oxlint-disable-next-line typescript/unbound-method -- called with its receiver below
  const { sendCommand } = Redis.prototype;
  let trips = 0;
  let answered = true;
  const spy = jest.spyOn(Redis.prototype, 'sendCommand').mockImplementation(function (this: Redis, command, stream) {
    if (command.args.some((arg) => String(arg).includes(subject))) {
      if (answered) trips++;
      answered = false;
      void command.promise.then(() => (answered = true));
    }
    return sendCommand.call(this, command, stream);
  });
  await work().finally(() => spy.mockRestore());
  return trips;
}

describe('getOrComputeMany', () => {
  const upper = (keys: string[]) => new Map(keys.toReversed().map((key) => [key, key.toUpperCase()]));
  const loader = () => jest.fn<Load>(async (keys) => upper(keys)) as jest.Mock<(...args: any[]) => any>;

  test('gives values in key order, with one loader call for the keys that neither tier has', async () => {
    const [a, b] = [await fleet.start(), await fleet.start()];
    const load = loader();
    await Promise.all([a.cache.getOrCompute('l1', () => 'near'), b.cache.set('l2', 'far')]);
    expect(await a.cache.getOrComputeMany(['y', 'l2', 'x', 'l1', 'y'], load)).toEqual(['Y', 'far', 'X', 'near', 'Y']);
    expect(await a.cache.getOrComputeMany([], load)).toEqual([]);
    expect(load.mock.calls.map(([keys]) => keys)).toEqual([['y', 'x']]);
    expect(await b.cache.get('x')).toEqual({ value: 'X' });
  });

  test('caches an omitted key as undefined, and ignores one that was not asked for', async () => {
    const { cache } = await fleet.start();
    expect(await cache.getOrComputeMany(['x', 'gone'], async () => upper(['x', 'extra']))).toEqual(['X', undefined]);
    expect([await cache.get('gone'), await cache.get('extra')]).toStrictEqual([{ value: undefined }, undefined]);
  });

  test('still loads the other keys when one cannot be read from L1', async () => {
    class Money {}
    const decode = () => {
      throw down;
    };
    const { cache } = await fleet.start({ types: [{ type: Money, encode: () => 1, decode }] });
    const load = loader();
    await cache.getOrCompute('bad', () => new Money());
    await expect(cache.getOrComputeMany(['x', 'bad'], load)).rejects.toThrow(/Money/);
    await until(() => load.mock.calls.length > 0, 5000);
    expect(await cache.getOrCompute('x', () => 'loaded again')).toBe('X');
  });

  test('takes 2 round trips for 100 misses, 1 for 100 hits in Redis, and none for hits in L1', async () => {
    const [a, b] = [await fleet.start(), await fleet.start()];
    const load = loader();
    await a.cache.getOrComputeMany(['so that Redis knows the scripts'], load);
    const keys = Array.from({ length: 100 }, (_, i) => `row${i}`);
    const trips = [];
    for (const { cache } of [a, b, b]) {
      trips.push(await roundTrips('k/row', () => cache.getOrComputeMany(keys, load)));
    }
    expect(trips).toEqual([2, 1, 0]);
    expect(load).toHaveBeenCalledTimes(2);
  });

  test('makes one loader call for 3,000 keys', async () => {
    const { cache } = await fleet.start();
    const [load, keys] = [loader(), Array.from({ length: 3000 }, (_, i) => `row${i}`)];
    expect(await cache.getOrComputeMany(keys, load)).toEqual(keys.map((key) => key.toUpperCase()));
    expect(load).toHaveBeenCalledTimes(1);
  });

  test.each(['one pod', 'two pods'])('loads each key once when batches overlap on %s', async (pods) => {
    const a = await fleet.start();
    const b = pods === 'one pod' ? a : await fleet.start();
    const load = loader();
    const paused = pauseNext(load);
    const first = a.cache.getOrComputeMany(['x', 'y'], load);
    await paused.begun;
    const second = b.cache.getOrComputeMany(['z', 'y', 'w'], load);
    await until(() => load.mock.calls.length === 2);
    paused.finish(upper(['x', 'y']));
    expect([...(await first), ...(await second)]).toEqual(['X', 'Y', 'Z', 'Y', 'W']);
    expect(load.mock.calls.map(([keys]) => keys.join())).toEqual(['x,y', 'z,w']);
  });

  test('gives each key its own ttl and tags, and fences each alone', async () => {
    const { cache } = await fleet.start();
    const load = loader();
    const paused = pauseNext(load);
    const reading = cache.getOrComputeMany<string>(['x', 'y', 'z'], load, {
      ttl: (_, key) => (key === 'z' ? 0 : '1m'),
      tags: (value) => [`tag:${value}`],
    });
    await paused.begun;
    await cache.invalidateTags('tag:Y');
    paused.finish(upper(['x', 'y', 'z']));
    await reading;
    expect(await Promise.all(['x', 'y', 'z'].map((key) => cache.get(key)))).toEqual([
      { value: 'X' },
      undefined,
      undefined,
    ]);
  });

  test('makes every key fall with an entry that the loader read', async () => {
    const { a } = await fleet.deploy({ tags: ['t'] });
    const load = async (keys: string[]) => {
      const inner = await a.read();
      return new Map(keys.map((key) => [key, inner]));
    };
    await a.cache.getOrComputeMany(['x', 'y'], load);
    await a.cache.invalidateTags('t');
    expect(await a.cache.getOrComputeMany(['x', 'y'], load)).toEqual([2, 2]);
  });

  test('refreshes the keys that are due, together, while callers get the old values', async () => {
    const { cache, count } = await fleet.start();
    const [load, due] = [loader(), ['x', 'y', 'z']];
    const options = { ...REFRESHED_ON_NEXT_READ, ttl: (value: any) => (due.includes(value.toLowerCase()) ? 1 : '1m') };
    const read = async () => (await cache.getOrComputeMany([...due, 'fresh'], load, options)).join();
    await read();
    await until(async () => (await cache.inspect('z')).expiresInMs! < 0);
    load.mockImplementation(async (keys) => new Map(keys.map((key: string) => [key, 'new'])));
    expect(await read()).toBe('X,Y,Z,FRESH');
    await until(async () => (await read()) === 'new,new,new,FRESH');
    expect(load.mock.calls.slice(1).map(([keys]) => keys)).toEqual([due]);
    expect(count('misses')).toBe(4);
  });

  test("rejects with the loader's error, and leaves no entry or lease", async () => {
    const { cache } = await fleet.start();
    await expect(cache.getOrComputeMany(['x', 'y'], () => Promise.reject(down))).rejects.toBe(down);
    expect(await cache.inspect('y')).toMatchObject({ tier: 'none', lease: undefined });
    expect(await cache.getOrComputeMany(['x', 'y'], loader())).toEqual(['X', 'Y']);
  });

  test('aborts its loader only when no key has a caller left', async () => {
    const { cache } = await fleet.start();
    const [load, batch, single] = [loader(), new AbortController(), new AbortController()];
    const paused = pauseNext(load);
    const many = cache.getOrComputeMany(['x', 'y'], load, { signal: batch.signal });
    await paused.begun;
    const one = cache.getOrCompute('y', load, { signal: single.signal });
    const signal = load.mock.calls[0][1];
    batch.abort(down);
    await expect(many).rejects.toBe(down);
    expect(signal.aborted).toBe(false);
    single.abort(down);
    await expect(one).rejects.toBe(down);
    expect(signal.aborted).toBe(true);
  });

  test('serves a caller who joined one key of a batch that was aborted before its loader ran', async () => {
    const { cache } = await fleet.start();
    const controller = new AbortController();
    const many = cache.getOrComputeMany(['x', 'y'], loader(), { signal: controller.signal });
    const one = cache.getOrCompute('y', () => 'Y');
    controller.abort(down);
    await expect(many).rejects.toBe(down);
    expect(await one).toBe('Y');
  });

  test('gives keys that share an object a copy each on a hit, and lets the loader edit its list', async () => {
    const { cache } = await fleet.start();
    const shared = { n: 1 };
    const load = async (keys: string[]) => new Map(keys.splice(0).map((key) => [key, shared]));
    expect(await cache.getOrComputeMany(['x', 'y'], load)).toEqual([shared, shared]);
    expect(new Set(await cache.getOrComputeMany(['x', 'y'], load)).size).toBe(2);
  });

  test.each([
    [[['x', 1]], 'must resolve to a Map'],
    [new Map([[1, 1]]), "each key of the loader's Map must be a string, not 1"],
  ])('refuses a loader that gives %p', async (result: any, message) => {
    const { cache } = await fleet.start();
    await expect(cache.getOrComputeMany(['1'], async () => result)).rejects.toThrow(message);
    expect(await cache.get('1')).toBeUndefined();
  });
});
