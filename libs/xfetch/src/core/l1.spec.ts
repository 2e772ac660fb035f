import { TypeRegistry } from '../codec/type-registry.js';
import { ValueCodec } from '../codec/value-codec.js';
import { Entry } from './entry.js';
import { Counters } from './events.js';
import { L1 } from './l1.js';

const source = { name: 'test', codec: new ValueCodec(new TypeRegistry([])), counters: new Counters() };

function setUp(maxEntries: number, maxBytes = Infinity) {
  const l1 = new L1({ maxEntries, maxBytes });
  const index = new Map<unknown, Entry>();
  const put = (key: string, tags: string[] = [], value: unknown = key) => {
    const content = { payload: source.codec.encode(value), tags, ttlMs: 1000, graceMs: 0, computeMs: 0, waitMs: 0 };
    const entry = new Entry({ key, identity: key, source, index, slot: key }, content, 1, 1000, 0);
    l1.put(entry);
    return entry;
  };
  const kept = (...keys: string[]) => keys.filter((key) => l1.get(key));
  return { l1, index, put, kept };
}

const keys = (prefix: string, count: number) => Array.from({ length: count }, (_, i) => `${prefix}${i}`);

test('a scan of keys that are read once leaves those that were read again', () => {
  const { put, kept, index } = setUp(100);
  for (const key of keys('hot', 50)) put(key).reads++;
  for (const key of keys('scan', 5000)) put(key);
  expect(kept(...keys('hot', 50))).toHaveLength(50);
  expect(index.size).toBe(100);
});

test('a key that returns soon after its eviction outlasts the next scan', () => {
  const { put, kept } = setUp(100);
  put('returning');
  for (const key of keys('a', 110)) put(key);
  expect(kept('returning')).toEqual([]);
  put('returning');
  for (const key of keys('b', 1000)) put(key);
  expect(kept('returning')).toEqual(['returning']);
});

test('a refreshed entry keeps the standing of the one that it replaces', () => {
  const { put, kept } = setUp(100);
  put('hot').reads += 5;
  put('hot');
  for (const key of keys('scan', 1000)) put(key);
  expect(kept('hot')).toEqual(['hot']);
});

test('the entries never weigh more than maxBytes, also once they are decoded', () => {
  const { l1, put, index } = setUp(1000, 100_000);
  for (const key of keys('list', 200)) {
    const entry = put(
      key,
      [],
      Array.from({ length: 100 }, (_, id) => ({ id })),
    );
    entry.take(false);
    l1.reweigh(entry);
    expect([...index.values()].reduce((sum, each) => sum + each.weigh(), 0)).toBeLessThanOrEqual(100_000);
  }
  expect(index.size).toBeGreaterThan(5);
});

test('an entry larger than maxBytes displaces nothing', () => {
  const { put, kept } = setUp(1000, 10_000);
  put('small');
  put('huge', [], 'x'.repeat(20_000));
  expect(kept('small', 'huge')).toEqual(['small']);
});

test('a tag drops its own entries, and not those that take the tag afterwards', () => {
  const { l1, put, kept } = setUp(100);
  put('a', ['red']);
  put('b', ['red', 'blue']);
  put('c', ['blue']);
  l1.invalidate(['red']);
  put('d', ['red']);
  expect(kept('a', 'b', 'c', 'd')).toEqual(['c', 'd']);
  l1.invalidate(['red']);
  expect(kept('c', 'd')).toEqual(['c']);
});
