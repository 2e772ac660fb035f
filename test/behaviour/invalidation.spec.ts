import { getQueueToken } from '@nestjs/bullmq';
import { Injectable } from '@nestjs/common';
import type { Queue } from 'bullmq';
import { XFETCH_QUEUE, XFetchCached, XFetchEvict } from 'nestjs-xfetch';
import { gate, until } from '../support/waiting.js';
import { counting, pauseNext, REFRESHED_ON_NEXT_READ, useFleet } from './fleet.js';

const fleet = useFleet();
type Pod = Awaited<ReturnType<typeof fleet.deploy>>['a'];

const WAYS: [string, object, (pod: Pod) => Promise<boolean>][] = [
  ['invalidateCall', {}, (pod) => pod.cache.invalidateCall(pod.subject, 'read', 1)],
  ['invalidateTags', { tags: ['a b:{c}'] }, (pod) => pod.cache.invalidateTags('other', 'a b:{c}')],
  ['a tag from the result', { tags: (_: unknown, id: number) => [`t${id}`] }, (pod) => pod.cache.invalidateTags('t1')],
  ['clear', {}, (pod) => pod.cache.clear()],
];

describe.each(WAYS)('invalidation by %s', (_, entry, invalidate) => {
  test('holds at once on its pod, and reaches the other', async () => {
    const { a, b } = await fleet.deploy(entry);
    for (const pod of [a, a, b, b]) await pod.read(1);
    expect(await invalidate(a)).toBe(true);
    expect(await a.read(1)).toBe(2);
    await fleet.caughtUp(b, a);
    expect(await b.read(1)).toBe(2);
  });

  test("keeps another pod's paused load out of every tier", async () => {
    const { a, b, pod, load } = await fleet.deploy(entry, () => 'new');
    const paused = pauseNext(load);
    const early = a.read(1);
    await paused.begun;
    await invalidate(b);
    const later = b.read(1);
    paused.finish('old');
    expect([await early, await later]).toEqual(['old', 'new']);
    for (const reader of [a, b, await pod()]) expect(await reader.read(1)).toBe('new');
    expect(load).toHaveBeenCalledTimes(2);
  });

  test('makes later callers on the loading pod reload once, together', async () => {
    const { a, load } = await fleet.deploy(entry, () => 'new');
    const paused = pauseNext(load);
    const early = a.read(1);
    await paused.begun;
    await invalidate(a);
    const later = Promise.all([a.read(1), a.read(1), a.read(1)]);
    paused.finish('old');
    expect([await early, await later]).toEqual(['old', ['new', 'new', 'new']]);
    expect(load).toHaveBeenCalledTimes(2);
  });

  test("discards the result of a worker's running job", async () => {
    const ttl = (value: unknown) => (value === 'first' ? 1 : '1m');
    const options = { ...REFRESHED_ON_NEXT_READ, ...entry, ttl };
    const { a, b, worker, load } = await fleet.deploy(options, () => 'first', { worker: true });
    await a.read(1);
    await a.expiry(1);
    const job = pauseNext(load);
    load.mockImplementation(() => 'new');
    await a.read(1);
    await job.begun;
    await invalidate(b);
    job.finish('old');
    await worker.cache.drain();
    expect(worker.count('workerRefreshes')).toBe(1);
    await fleet.caughtUp(a, b);
    for (const pod of [b, a, worker]) expect(await pod.read(1)).toBe('new');
  });

  test('leaves a waiting job nothing to do', async () => {
    const { a, b, worker, load } = await fleet.deploy({ ...REFRESHED_ON_NEXT_READ, ...entry }, counting(), {
      worker: true,
    });
    const queue = a.get<Queue>(getQueueToken(XFETCH_QUEUE));
    await queue.pause();
    await until(async () => (await a.read(1)) && (await a.inspect(1)).job);
    await invalidate(b);
    await queue.resume();
    await until(async () => !(await b.inspect(1)).job);
    expect([load.mock.calls.length, worker.count('workerRefreshes'), (await b.inspect(1)).tier]).toEqual([
      1,
      0,
      'none',
    ]);
  });

  test('reaches a pod whose subscription was cut', async () => {
    const { a, b } = await fleet.deploy(entry);
    for (const pod of [b, b]) await pod.read(1);
    await Promise.all([fleet.client().client('KILL', 'TYPE', 'pubsub'), invalidate(a)]);
    expect(await until(async () => (await b.read(1)) === 2)).toBe(true);
  });

  test('reaches entries built from the entry, whichever tier that was read from', async () => {
    const { a, b } = await fleet.deploy(entry);
    const outer = (pod: Pod, key: string) => pod.cache.getOrCompute(key, () => pod.read(1));
    const top = (pod: Pod) => pod.cache.getOrCompute('top', () => outer(pod, 'from L1'));
    const readAll = async () => [
      ...[await outer(a, 'from a miss'), await outer(a, 'from L1'), await outer(a, 'from L1 again')],
      ...[await outer(b, 'from L2'), await top(b)],
    ];
    expect(await readAll()).toEqual([1, 1, 1, 1, 1]);
    await invalidate(a);
    await fleet.caughtUp(b, a);
    expect(await readAll()).toEqual([2, 2, 2, 2, 2]);
  });

  test('keeps out an outer load that had read the entry before', async () => {
    const { a, b } = await fleet.deploy(entry);
    const [hasRead, resume] = [gate(), gate()];
    const outer = (pod: Pod) =>
      pod.cache.getOrCompute('outer', async () => {
        const inner = await pod.read(1);
        hasRead.open();
        await resume.opened;
        return inner;
      });
    const early = outer(a);
    await hasRead.opened;
    await invalidate(b);
    resume.open();
    expect([await early, await outer(a), await outer(b)]).toEqual([1, 2, 2]);
  });
});

describe('a key of the service', () => {
  test('is invalidated in every version, and no other key is', async () => {
    const [a, b] = [await fleet.start(), await fleet.start()];
    const load = counting();
    const readAll = async () => [
      await b.cache.getOrCompute('k', load),
      await b.cache.getOrCompute('k', load, { version: 2 }),
      await b.cache.getOrCompute('k2', load, { tags: ['k'] }),
    ];
    await readAll();
    expect(await a.cache.invalidate('k', 'absent')).toBe(true);
    await fleet.caughtUp(b, a);
    expect(await readAll()).toEqual([4, 5, 3]);
  });

  test('stays when nothing is named', async () => {
    const { cache } = await fleet.start();
    await cache.set('k', 1);
    expect([await cache.invalidate(), await cache.invalidateTags()]).toEqual([true, true]);
    expect(await cache.get('k')).toEqual({ value: 1 });
  });

  test('that is set replaces the copies of other pods, and what was built from them', async () => {
    const [a, b] = [await fleet.start(), await fleet.start()];
    const outer = () => b.cache.getOrCompute('outer', async () => (await b.cache.get('k'))?.value ?? 'absent');
    expect(await outer()).toBe('absent');
    for (const value of ['one', 'two']) {
      expect(await a.cache.set('k', value, { tags: ['t'] })).toBe(true);
      await fleet.caughtUp(b, a);
      expect([await outer(), await a.cache.get('k'), await b.cache.get('k')]).toEqual([value, { value }, { value }]);
    }
    await b.cache.invalidateTags('t');
    expect(await outer()).toBe('absent');
  });

  test('that is set wins over a load that began earlier', async () => {
    const [a, b] = [await fleet.start(), await fleet.start()];
    const load = counting();
    const paused = pauseNext(load);
    const early = a.cache.getOrCompute('k', load);
    await paused.begun;
    await b.cache.set('k', 'new');
    paused.finish('old');
    await early;
    for (const { cache } of [a, b]) expect(await cache.getOrCompute('k', load)).toBe('new');
  });

  test.each([
    ['with a TTL of 0', 1, { ttl: 0 }],
    ['to what cannot be cached', () => {}, {}],
  ])('that is set %s loses its old value', async (_, value, options) => {
    const { cache } = await fleet.start();
    await cache.getOrCompute('k', () => 'old');
    await cache.set('k', value, options);
    expect(await cache.get('k')).toBeUndefined();
  });
});

test('clear leaves other namespaces and other data in Redis alone', async () => {
  const mine = await fleet.start();
  const other = await fleet.start({ namespace: `${fleet.options().namespace}:k`, l1: false });
  await Promise.all([other.cache.set('k', 1), fleet.client().set('session', 'kept')]);
  await mine.cache.clear();
  expect([await other.cache.get('k'), await fleet.client().get('session')]).toEqual([{ value: 1 }, 'kept']);
});

test('a tag costs the same for 1 entry and for 5,000, and only its entries leave L1', async () => {
  const [a, b] = [await fleet.start(), await fleet.start()];
  const fill = (tag: string, length: number) => {
    const keys = Array.from({ length }, (_, i) => `${tag}:${i}`);
    return b.cache.getOrComputeMany(keys, async () => new Map(), { tags: [tag] });
  };
  const fillAll = () => Promise.all([fill('single', 1), fill('numerous', 5000), fill('kept', 100)]);
  await fillAll();
  await a.cache.invalidateTags('so that Redis knows the script');

  const costOf = async (tag: string) =>
    (await fleet.requestsDuring(tag, () => a.cache.invalidateTags(tag))).map(({ commands }) => commands);
  const cost = await costOf('single');
  expect(cost).toHaveLength(1);
  expect(await costOf('numerous')).toEqual(cost);

  await fleet.caughtUp(b, a);
  const [hits, misses] = [b.count('l1Hits'), b.count('misses')];
  await fillAll();
  expect([b.count('l1Hits') - hits, b.count('misses') - misses]).toEqual([100, 5001]);
});

test("a worker's method bypasses only its own entry, and falls with the one that it read", async () => {
  const [inner, outer] = [counting(), counting()];
  @Injectable()
  class Shop {
    @XFetchCached()
    async price() {
      return inner();
    }
    @XFetchCached({ ...REFRESHED_ON_NEXT_READ, ttl: ([run]: unknown[]) => (run === 1 ? 1 : '1m') })
    async page() {
      return [await outer(), await this.price()];
    }
  }
  const worker = await fleet.start({ worker: true }, { providers: [Shop] });
  const { cache, get } = await fleet.start({}, { providers: [Shop] });
  await until(async () => cache.health().workers === 'alive');
  await until(async () => (await get(Shop).page())[0] === 2);
  expect(await get(Shop).page()).toEqual([2, 1]);
  expect(worker.cache.stats()['Shop.page'].workerRefreshes).toBe(1);
  await cache.invalidateCall(get(Shop), 'price');
  expect(await get(Shop).page()).toEqual([3, 2]);
});

test('an outer entry that caught the failure of an inner call falls with its tags', async () => {
  const { a, load } = await fleet.deploy({ tags: ['t'] });
  load.mockImplementationOnce(() => Promise.reject(new Error('Not there')));
  const outer = () => a.cache.getOrCompute('outer', () => a.read().catch(() => 'fallback'));
  expect([await outer(), await outer()]).toEqual(['fallback', 'fallback']);
  await a.cache.invalidateTags('t');
  expect(await outer()).toBe(1);
});

describe('@XFetchEvict', () => {
  async function shop() {
    const prices = new Map([[1, 10]]);
    @Injectable()
    class Shop {
      @XFetchCached({ tags: (_: unknown, id: number) => [`product:${id}`] })
      async price(id: number) {
        return prices.get(id);
      }
      @XFetchEvict({ tags: (saved: { id: number }) => [`product:${saved.id}`], keys: ['total'] })
      async save(id: number, price: number) {
        prices.set(id, price);
        if (price < 0) throw new RangeError('Negative');
        return { id };
      }
      @XFetchEvict({ tags: () => [1] as any, keys: ['total'] })
      async mistaken() {}
    }
    const [a, b] = [await fleet.start({}, { providers: [Shop] }), await fleet.start({}, { providers: [Shop] })];
    await Promise.all([a.get(Shop).price(1), a.cache.set('total', 10)]);
    return { a, shopA: a.get(Shop), shopB: b.get(Shop) };
  }

  test('has invalidated, in Redis too, by the time that the caller resumes', async () => {
    const { a, shopA, shopB } = await shop();
    expect(await shopA.save(1, 20)).toEqual({ id: 1 });
    expect(await Promise.all([shopB.price(1), shopA.price(1), a.cache.get('total')])).toEqual([20, 20, undefined]);
  });

  test('invalidates nothing when the method fails', async () => {
    const { shopA } = await shop();
    await expect(shopA.save(1, -1)).rejects.toThrow('Negative');
    expect(await shopA.price(1)).toBe(10);
  });

  test('names a function that gives no strings', async () => {
    const { shopA } = await shop();
    await expect(shopA.mistaken()).rejects.toThrow('Shop.mistaken: tags()[0] must be a string, not 1');
  });
});
