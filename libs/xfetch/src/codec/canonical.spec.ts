import fc from 'fast-check';
import { isDeepStrictEqual } from 'node:util';
import { runInNewContext } from 'node:vm';
import { Animal, arbitraryTree, Dog } from '../../../../test/support/arbitrary-value.js';
import { KeyWriter } from './canonical.js';
import { CodecError } from './codec-error.js';
import { TypeRegistry } from './type-registry.js';
import { ValueCodec } from './value-codec.js';

const canonical = (value: unknown, types: TypeRegistry) => new KeyWriter(types).value(value);
const canonicalList = (args: readonly unknown[], types: TypeRegistry) => new KeyWriter(types).list(args);
const registry = new TypeRegistry([]);
const keyOf = (...args: unknown[]) => Buffer.from(canonicalList(args, registry)).toString();
const runs = { seed: 20_270_104, numRuns: 2000 };

describe('canonical text', () => {
  it('is the digits of a safe integer', () => {
    expect([canonical(42, registry), keyOf(-7), keyOf(Number.MAX_SAFE_INTEGER)]).toEqual([
      '42',
      '-7',
      '9007199254740991',
    ]);
  });

  it('ignores the order of properties, at any depth', () => {
    expect(keyOf({ a: 1, b: [{ x: 1, y: 2 }] })).toBe(keyOf({ b: [{ y: 2, x: 1 }], a: 1 }));
  });

  it('differs for arguments that are easily confused', () => {
    // prettier-ignore
    const calls: unknown[][] = [
      [], [undefined], [null], [''], ['', ''], [[]], [{}], [Object.create(null)], [new Map()], [new Set()],
      [1], ['1'], [1n], [[1]], [true], ['T'], [0], [-0], [NaN], [1, 23], [12, 3], ['1,23'], ['a', 'b'], ['a,1:b'],
      ['\ud800'], ['\ud801'], ['\ufffd'], [{ '\ud800': 1 }], [{ '\ud801': 1 }], [{ a: undefined }],
      [{ a: 1, b: 2 }], [{ 'a=1,b': 2 }], [new Map([[1, 2]])], [new Map([[2, 1]])], [new Set([1, 2])], [[1, 2]],
      [new Date(1)], [new Date(2)], [new Date(NaN)], [Buffer.from('a')], [new Uint8Array([97])], [new Int8Array([97])],
      [new Animal()], [new Dog()], [[undefined]], [Object.assign([], { length: 1 })], [Object.assign([1], { a: 1 })],
      [Object.defineProperty({}, 'hidden', { value: 1 })], [/a/], [/a/i], [new URL('http://a/')],
    ];
    expect(new Set(calls.map((args) => keyOf(...args))).size).toBe(calls.length);
  });

  it('is never shared by unequal arguments', () => {
    const small = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 2 },
        fc.oneof(
          fc.nat(2),
          fc.string({ unit: fc.constantFrom(...'1:,=}]N"'.split('')), maxLength: 4 }),
          fc.constant(null),
        ),
        fc.array(tie('value'), { maxLength: 2 }),
        fc.dictionary(fc.constantFrom('a', 'a=1', '1', '"a"'), tie('value'), { maxKeys: 2 }),
      ),
    })).value;
    const seen = new Map<string, unknown[]>();
    let repeats = 0;
    fc.assert(
      fc.property(fc.array(fc.oneof(small, small, arbitraryTree), { maxLength: 3 }), (args) => {
        const key = keyOf(...args);
        if (seen.has(key)) repeats++;
        else seen.set(key, args);
        return isDeepStrictEqual(seen.get(key), args);
      }),
      { ...runs, numRuns: 10_000 },
    );
    expect(repeats).toBeGreaterThan(100);
  });

  it('is the same for the copy that a worker gets, and for a readonly one', () => {
    const codec = new ValueCodec(registry);
    fc.assert(
      fc.property(arbitraryTree, (value) => {
        const text = codec.encode(value);
        expect([keyOf(codec.decode(text)), keyOf(codec.hold(text, true).take())]).toEqual([keyOf(value), keyOf(value)]);
      }),
      runs,
    );
  });

  it('is refused for a second class of one name, except by the writer of another method', () => {
    const [Cheapest, Newest] = runInNewContext(
      '[class Sort { by() { return 1; } }, class Sort { by() { return 2; } }]',
    );
    const writer = new KeyWriter(registry);
    expect(writer.list([new Cheapest()])).toBe('Sort{}');
    expect(() => writer.list([new Newest()])).toThrow(/^arguments\[0\] .* two different classes named Sort\. Rename/);
    expect(writer.list([new Cheapest()])).toBe('Sort{}');
    expect(new KeyWriter(registry).list([new Newest()])).toBe('Sort{}');
  });

  it('takes a parsed query string for an object with no prototype', () => {
    const query = Object.assign(Object.create(Object.create(null)), { page: '2' });
    expect(keyOf(query)).toBe(keyOf(Object.assign(Object.create(null), { page: '2' })));
  });
});

describe('an argument that cannot form a key', () => {
  class Token {
    #secret = 1;
    reveal() {
      return this.#secret;
    }
  }
  const cycle: any = { child: {} };
  cycle.child.parent = cycle;
  const wrapped = (times: number, wrap: (inner: unknown) => unknown) => Array.from({ length: times }).reduce(wrap, 'x');
  const throwing = {
    get broken() {
      throw new Error('hunter2');
    },
  };

  it.each<[unknown, RegExp]>([
    [{ filter: () => 1 }, /^arguments\[1\]\.filter is a function/],
    [Symbol('s'), /^arguments\[1\] is a symbol/],
    [{ price: { [Symbol('gt')]: 5 } }, /^arguments\[1\]\.price is an object with symbol keys/],
    [new Token(), /#private/],
    [new Proxy({}, { get: () => 'a tenant that no key shows' }), /^arguments\[1\] is a Proxy/],
    [cycle, /^arguments\[1\]\.child\.parent is a circular reference/],
    [wrapped(100_000, (inner) => [inner]), /more than 500 levels/],
    [wrapped(100, (inner) => ({ left: inner, right: inner })), /characters that a key may take/],
    [throwing, /^arguments\[1\]\.broken is unreadable(?!.*hunter2)/],
  ])('is refused with its path (%#)', (value, message) => {
    expect(() => keyOf(1, value)).toThrow(CodecError);
    expect(() => keyOf(1, value)).toThrow(message);
  });
});
