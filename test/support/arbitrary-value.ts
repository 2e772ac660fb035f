import fc from 'fast-check';

export class Animal {
  describe() {
    return `${this.constructor.name} with ${Object.keys(this).length} properties`;
  }
}

export class Dog extends Animal {}

/** Has a setter and a toJSON that the cache must never run. */
export class Guarded {
  set name(_: unknown) {
    throw new Error('A setter ran');
  }

  toJSON() {
    throw new Error('toJSON ran');
  }
}

/** The classes in `arbitraryValue`: list them in `types` on a pod that reads before it has written. */
export const arbitraryClasses = [Animal, Dog, Guarded];

const text = fc.oneof(
  fc.string(),
  fc.string({ unit: 'binary' }),
  fc.string({
    unit: fc.constantFrom('"', '\\', ',', ':', '1', '\n', '\0', '\ud800', '\udc00', '{', '}', '=', '[', ']'),
  }),
);
// `constructor` is left out because jest's equality reads it.
const key = fc.oneof(
  fc.constantFrom('id', 'name', 'length', '__proto__', 'toString', '0', '7', ''),
  text.filter((name) => name !== 'constructor'),
);

const primitive = fc.oneof(
  fc.constantFrom(undefined, null, true, false, NaN, Infinity, -Infinity, -0, 0, ''),
  fc.integer(),
  fc.double(),
  fc.bigInt(),
  text,
);

const leaf = fc.oneof(
  // An invalid Date equals nothing, not even its copy.
  fc.date({ noInvalidDate: true }),
  fc.uint8Array().map((bytes) => Buffer.from(bytes)),
  fc.oneof(fc.uint8Array(), fc.int16Array(), fc.float64Array({ noNaN: true }), fc.bigInt64Array()),
  fc.constantFrom(/a\/b/giu, /^$/, /[/]\n/sy).map((pattern) => new RegExp(pattern)),
  fc.nat().map((page) => new URL(`https://example.com/list?page=${page}#top`)),
);

function define<T extends object>(target: T, entries: [string, unknown][]): T {
  for (const [name, value] of entries) {
    Object.defineProperty(target, name, { value, enumerable: true, writable: true, configurable: true });
  }
  return target;
}

const prototype = fc.constantFrom<object | null>(
  Object.prototype,
  Object.prototype,
  null,
  ...arbitraryClasses.map((type) => type.prototype),
);

/** Every kind of supported value, with no object in two places. Each is also a valid key argument. */
export const arbitraryTree: fc.Arbitrary<unknown> = fc.letrec((tie) => {
  const few = { maxLength: 4 };
  return {
    value: fc.oneof({ maxDepth: 4, depthSize: 'medium' }, primitive, leaf, tie('list'), tie('record'), tie('other')),
    list: fc.array(tie('value'), { maxLength: 6 }),
    record: fc
      .tuple(prototype, fc.array(fc.tuple(key, tie('value')), few))
      .map(([parent, entries]) => define(Object.create(parent), entries)),
    other: fc.oneof(
      fc.array(fc.tuple(tie('value'), tie('value')), few).map((entries) => new Map(entries)),
      fc.array(tie('value'), few).map((members) => new Set(members)),
      fc.sparseArray(tie('value'), { maxLength: 20, maxNumElements: 3 }),
    ),
  };
}).value;

/** Every object in a value, once each, in a fixed order. */
export function objectsIn(value: unknown, found = new Set<object>()): Set<object> {
  if (typeof value !== 'object' || value === null || found.has(value)) return found;
  found.add(value);
  if (ArrayBuffer.isView(value)) return found;
  const members = value instanceof Map ? [...value].flat() : value instanceof Set ? [...value] : Object.values(value);
  for (const member of members) objectsIn(member, found);
  return found;
}

function link(root: unknown, links: [number, number][]): unknown {
  const objects = [...objectsIn(root)];
  for (const [from, to] of objects.length > 0 ? links : []) {
    const owner = objects[from % objects.length];
    const target = objects[to % objects.length];
    if (Array.isArray(owner)) owner.push(target);
    else if (owner instanceof Map) owner.set('link', target);
    else if (owner instanceof Set) owner.add(target);
    else if (Object.prototype.toString.call(owner) === '[object Object]') define(owner, [['link', target]]);
  }
  return root;
}

/** A list whose records have the same keys, though not the same class. */
const likeRows = fc.uniqueArray(key, { minLength: 1, maxLength: 3 }).chain((keys) => {
  const cell = fc.oneof({ arbitrary: primitive, weight: 8 }, leaf, arbitraryTree);
  const entries = fc.tuple(...keys.map((name) => cell.map((value): [string, unknown] => [name, value])));
  const row = fc.tuple(prototype, entries).map(([parent, fields]) => define(Object.create(parent), fields));
  return fc.array(row, { minLength: 8, maxLength: 9 });
});

const tree = fc.oneof({ arbitrary: arbitraryTree, weight: 6 }, likeRows, fc.record({ rows: likeRows }));

/** Every kind of supported value, some with shared references and cycles. */
export const arbitraryValue: fc.Arbitrary<unknown> = fc
  .tuple(tree, fc.array(fc.tuple(fc.nat(50), fc.nat(50)), { maxLength: 3 }))
  .map(([root, links]) => link(copyContainers(root), links));

/** fast-check hands the same objects to a mapper again while it shrinks, so they must not be changed. */
function copyContainers(value: unknown): unknown {
  if (value instanceof Map) return new Map([...value].map(([k, v]) => [copyContainers(k), copyContainers(v)]));
  if (value instanceof Set) return new Set([...value].map(copyContainers));
  if (Array.isArray(value)) return value.map(copyContainers);
  if (Object.prototype.toString.call(value) !== '[object Object]') return value;
  const entries = Object.entries(value as object).map(([k, v]): [string, unknown] => [k, copyContainers(v)]);
  return define(Object.create(Object.getPrototypeOf(value)), entries);
}

/**
 * A plain description that two values share only if they agree in everything: prototypes, the order of properties and
 * members, and which objects are one and the same. Compare these, as jest's matchers overlook some of that.
 */
export function portrait(value: unknown, numbers = new Map<object, number>()): unknown {
  if (typeof value !== 'object' || value === null)
    return `${typeof value} ${Object.is(value, -0) ? '-0' : String(value)}`;
  if (numbers.has(value)) return `object ${numbers.get(value)}`;
  numbers.set(value, numbers.size);
  const type = Object.getPrototypeOf(value)?.constructor.name ?? 'no prototype';
  const list = (members: unknown[]) => members.map((member) => portrait(member, numbers));
  if (ArrayBuffer.isView(value))
    return [type, Buffer.from(value.buffer, value.byteOffset, value.byteLength).toString('hex')];
  if (value instanceof Date) return [type, String(value.getTime())];
  if (value instanceof RegExp) return [type, String(value), value.lastIndex];
  if (value instanceof URL) return [type, value.href];
  if (value instanceof Map) return [type, list([...value].flat())];
  if (value instanceof Set) return [type, list([...value])];
  return [type, Array.isArray(value) ? value.length : null, Object.keys(value), list(Object.values(value))];
}
