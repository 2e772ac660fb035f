import fc from 'fast-check';
import { XFetchCached } from 'nestjs-xfetch';
import { arbitraryClasses, arbitraryTree, portrait } from '../support/arbitrary-value.js';
import { until } from '../support/waiting.js';
import { counting, pauseNext, REFRESHED_ON_NEXT_READ, subjectOf, useFleet } from './fleet.js';

const fleet = useFleet();

class Filter {
  constructor(
    public category: string,
    public sizes: number[],
  ) {}
}

/** The portrait of a value, but for the order of its properties. */
function likeness(value: unknown): string {
  return JSON.stringify(portrait(value), (_, part) => {
    if (!Array.isArray(part) || part.length !== 4 || !Array.isArray(part[2])) return part;
    if (part[1] !== null && typeof part[1] !== 'number') return part;
    const entries = part[2].map((name: string, i: number) => [name, part[3][i]]);
    return { type: part[0], length: part[1], entries: entries.sort(([x], [y]) => (x < y ? -1 : 1)) };
  }).replaceAll(/object \d+/g, '');
}

describe('arguments', () => {
  test('that are unequal never share an entry, on one pod or across two', async () => {
    const { a, b, load } = await fleet.deploy({}, (...args) => likeness(args), { types: arbitraryClasses });
    // Few and similar values, so that near misses are common.
    const similar = fc.constantFrom(0, -0, 1, 12, '1', '', ',', '1,1', '"', 1n, null, undefined, 'null', true, NaN);
    const part = fc.oneof(similar, fc.array(similar, { maxLength: 2 }), arbitraryTree);
    const property = fc.asyncProperty(fc.array(fc.array(part, { maxLength: 3 }), { minLength: 10 }), async (calls) => {
      for (const pod of [a, a, b]) {
        expect(await Promise.all(calls.map((args) => pod.read(...args)))).toEqual(calls.map(likeness));
      }
    });
    await fc.assert(property, { seed: 11, numRuns: 150 });
    expect(load).toHaveBeenCalledTimes(new Set(load.mock.calls.map(likeness)).size);
  });

  const long = 'x'.repeat(5000);
  test.each([
    [
      [1, 23],
      [12, 3],
    ],
    [[1], ['1']],
    [[0], [-0]],
    [[null], [undefined]],
    [['a,b'], ['a', 'b']],
    [[[1, 2]], [1, 2]],
    [[new Map([[1, 2]])], [new Map([[1, 3]])]],
    [[new Date(0)], [new Date(0).toISOString()]],
    [[`${long}a`], [`${long}b`]],
    [['\ud800'], ['\ud801']],
  ])('differ in pair %#', async (first: unknown[], second: unknown[]) => {
    const { a, b } = await fleet.deploy({});
    for (const pod of [a, a, b]) expect([await pod.read(...first), await pod.read(...second)]).toEqual([1, 2]);
  });

  test('share an entry whatever the order of their properties', async () => {
    const { a, b } = await fleet.deploy({});
    await a.read({ x: 1, y: { p: 1, q: 2 } });
    for (const pod of [a, b]) expect(await pod.read({ y: { q: 2, p: 1 }, x: 1 })).toBe(1);
  });

  test('that are optional share an entry, whether left out or undefined', async () => {
    const load = counting();
    class Pages {
      @XFetchCached()
      async list(_category: string, _page?: number) {
        return load();
      }
      @XFetchCached()
      async defaulted(_category: string, _page = 1) {
        return load();
      }
    }
    const { cache, get } = await fleet.start({}, { providers: [Pages] });
    const pages = get(Pages);
    expect([await pages.list('a'), await pages.list('a', undefined)]).toEqual([1, 1]);
    await pages.defaulted('a', undefined);
    await Promise.all([cache.invalidateCall(pages, 'list', 'a'), cache.invalidateCall(pages, 'defaulted', 'a')]);
    expect([await pages.list('a', undefined), await pages.defaulted('a', undefined)]).toEqual([3, 4]);
  });

  test('reach the load and the worker as they were at the call, though the caller edits them', async () => {
    const { a, worker, load } = await fleet.deploy(REFRESHED_ON_NEXT_READ, counting(), {
      worker: true,
      types: [Filter],
    });
    const readAndEdit = () => {
      const [filter, since] = [new Filter('shoes', [41]), new Date(5)];
      const reading = a.read(filter, since);
      filter.sizes.push(42);
      since.setTime(6);
      return reading;
    };
    const original = [new Filter('shoes', [41]), new Date(5)];
    await readAndEdit();
    await a.expiry(...original);
    await readAndEdit();
    await until(() => load.mock.calls.length === 2);
    expect(worker.count('workerRefreshes')).toBe(1);
    for (const args of load.mock.calls) expect(portrait([...args])).toEqual(portrait(original));
  });

  test('that the method itself edits still name the entry as they were at the call', async () => {
    const { a, b, load } = await fleet.deploy({}, (ids: number[]) => ids.pop());
    for (const pod of [a, a, b]) expect(await pod.read([1, 2])).toBe(2);
    expect(await a.read([1])).toBe(1);
    expect(load).toHaveBeenCalledTimes(2);
  });

  test('that cannot form a key fail the call, which points to the key option', async () => {
    const { a, load } = await fleet.deploy({});
    await expect(a.read({ onRow() {} })).rejects.toThrow(/^Subject.read cannot form .*onRow is a function.*key option/);
    expect(load).not.toHaveBeenCalled();
  });
});

describe('key', () => {
  test('says what identifies a call, for invalidateCall too', async () => {
    const { a, b } = await fleet.deploy({ key: (user) => user.id });
    const user = (id: number) => ({ id, log() {} });
    expect([await a.read(user(1)), await a.read(user(1)), await b.read(user(1))]).toEqual([1, 1, 1]);
    expect(await a.read(user(2))).toBe(2);
    await a.cache.invalidateCall(a.subject, 'read', user(1));
    expect([await a.read(user(1)), await a.read(user(2))]).toEqual([3, 2]);
  });

  test.each([
    ['undefined', () => undefined, 'key returned undefined'],
    ['a promise', async () => 1, 'what key returned'],
  ])('that returns %s is an error', async (_, key, message) => {
    const { a } = await fleet.deploy({ key });
    await expect(a.read(1)).rejects.toThrow(message);
  });

  test('stores nothing when an argument that cannot be copied is edited during the load', async () => {
    const { a, load } = await fleet.deploy({ key: (user) => user.id }, (user) => user.id);
    const user = { id: 1, log() {} };
    const reading = a.read(user);
    user.id = 2;
    await reading;
    expect(await a.read({ id: 1 })).toBe(1);
    expect(load).toHaveBeenCalledTimes(2);
  });

  test('refreshes in-process when the arguments cannot travel', async () => {
    const { a, worker } = await fleet.deploy({ ...REFRESHED_ON_NEXT_READ, key: (id) => id }, counting(), {
      worker: true,
    });
    await until(async () => (await a.read(1, () => {})) > 1);
    expect(a.count('localRefreshes')).toBeGreaterThan(0);
    expect(worker.count('workerRefreshes')).toBe(0);
  });
});

test("refresh: 'local' keeps the arguments out of Redis", async () => {
  const entry = { ...REFRESHED_ON_NEXT_READ, refresh: 'local' } as const;
  const { a, worker } = await fleet.deploy(entry, counting(), { worker: true });
  const requests = await fleet.requestsDuring('', () => until(async () => (await a.read('hunter2')) > 1));
  const traffic = requests.map(({ line }) => line).join();
  expect(traffic).toContain('Subject.read');
  expect(traffic).not.toContain('hunter2');
  expect(worker.count('workerRefreshes')).toBe(0);
});

describe('entries are kept apart', () => {
  test('by provider, method and token, and from the keys of the service', async () => {
    const load = counting();
    class Twice {
      @XFetchCached()
      async one() {
        return load();
      }
      @XFetchCached()
      async two() {
        return load();
      }
    }
    const { get, cache } = await fleet.start({}, { providers: [Twice, { provide: 'replica', useClass: Twice }] });
    const readAll = async () => [await get(Twice).one(), await get(Twice).two(), await get<Twice>('replica').one()];
    expect([await readAll(), await readAll()]).toEqual(Array(2).fill([1, 2, 3]));
    expect(await cache.get((await cache.inspectCall(get(Twice), 'one')).key)).toBeUndefined();
    expect(Object.keys(cache.stats())).toEqual(expect.arrayContaining(['Twice.one', 'Twice.two', 'replica.one']));
  });

  test.each([
    ['version', () => ({ defaults: { version: 2 } })],
    ['namespace', () => ({ namespace: `${fleet.options().namespace}-other` })],
    ['Redis database', () => ({ redis: `${fleet.server().url}/1` })],
  ])('by %s, flights too', async (_, difference) => {
    const load = counting();
    const Subject = subjectOf({}, load);
    const a = await fleet.start({}, { providers: [Subject] });
    const b = await fleet.start(difference(), { providers: [Subject] });
    const paused = pauseNext(load);
    const first = a.get(Subject).read();
    await paused.begun;
    expect(await b.get(Subject).read()).toBe(1);
    paused.finish('first');
    expect([await first, await a.get(Subject).read(), await b.get(Subject).read()]).toEqual(['first', 'first', 1]);
  });
});

test('name keeps entries across the renaming of a class', async () => {
  class Renamed {
    @XFetchCached({ name: 'stable' })
    async find() {
      return 'loaded again';
    }
  }
  const { a } = await fleet.deploy({ name: 'stable' });
  await a.read();
  const { get, cache } = await fleet.start({}, { providers: [Renamed] });
  expect(await get(Renamed).find()).toBe(1);
  expect(cache.stats().stable.l2Hits).toBe(1);
});
