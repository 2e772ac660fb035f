import fc from 'fast-check';
import { KeyWriter } from '../codec/canonical.js';
import { TypeRegistry } from '../codec/type-registry.js';
import type { Entry } from './entry.js';
import { EntryIndex } from './entry-index.js';

class Query {}

const primitive = fc.constantFrom(0, -0, 1, '1', 1n, NaN, '', null, undefined, true, 'x'.repeat(5000));
const record = fc
  .tuple(
    fc.constantFrom(Object.prototype, null, Query.prototype),
    fc.array(fc.tuple(fc.constantFrom('a', 'b', 'c'), fc.oneof(primitive, fc.constant([1]))), { maxLength: 3 }),
  )
  .map(([prototype, fields]) => Object.assign(Object.create(prototype), Object.fromEntries(fields)));
const parts = fc.array(fc.oneof(primitive, record, fc.constant(new Date(0))), { maxLength: 3 });

function setUp() {
  const writer = new KeyWriter(new TypeRegistry([]));
  const index = new EntryIndex(writer);
  const put = (call: unknown[]) => {
    const place = index.placeOf(call);
    place.index.set(place.slot, { key: writer.list(call) } as Entry);
    return place;
  };
  return { writer, index, put };
}

test('a call finds its own entry, never one with another key, and none once all are deleted', () => {
  const property = fc.property(fc.array(parts, { maxLength: 40, size: 'max' }), (calls) => {
    const { writer, index, put } = setUp();
    const places = calls.map(put);
    for (const call of calls) expect(index.find(call)?.key).toBe(writer.list(call));
    for (const place of places) place.index.delete(place.slot);
    for (const call of calls) expect(index.find(call)).toBeUndefined();
    expect((index as any).paths.byLength.filter((node: Map<unknown, unknown>) => node.size > 0)).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 150 });
});

test('an object of a known shape is not taken for one with more to it', () => {
  const { index, put } = setUp();
  put([{ page: 1 }]);
  expect(index.find([{ page: 1 }])).toBeDefined();
  expect(index.find([Object.defineProperty({ page: 1 }, 'tenant', { value: 'a' })])).toBeUndefined();
  expect(() => index.find([{ page: 1, [Symbol('tenant')]: 'a' }])).toThrow('symbol keys');
  expect(() => index.find([new Proxy({ page: 1 }, {})])).toThrow('Proxy');
});
