import fc from 'fast-check';
import { arbitraryClasses, arbitraryValue, objectsIn, portrait } from '../../../../test/support/arbitrary-value.js';
import { CodecError } from './codec-error.js';
import { TypeRegistry } from './type-registry.js';
import { ValueCodec } from './value-codec.js';

const runs = { seed: 20_270_104, numRuns: 1000 };
const writer = new ValueCodec(new TypeRegistry([]));
const reader = new ValueCodec(new TypeRegistry(arbitraryClasses));
const overTheWire = (value: unknown) => Buffer.from(writer.encode(value)).toString();
const cannotBeLocked = (object: object) =>
  ArrayBuffer.isView(object) || object instanceof RegExp || object instanceof URL;

describe('any supported value', () => {
  it('is the same after UTF-8, on another codec, and is left as it was', () => {
    fc.assert(
      fc.property(arbitraryValue, (value) => {
        const before = portrait(value);
        expect(portrait(reader.decode(overTheWire(value)))).toEqual(before);
        expect(portrait(value)).toEqual(before);
      }),
      runs,
    );
  });

  it('gives copies that are the same and share no object, before and after compiling', () => {
    fc.assert(
      fc.property(arbitraryValue, (value) => {
        const held = reader.hold(overTheWire(value), false);
        const copies = [held.take(), held.take()];
        for (let i = 0; i < 200; i++) held.take();
        copies.push(held.take(), held.take());
        for (const copy of copies) expect(portrait(copy)).toEqual(portrait(value));
        expect(objectsIn(copies).size).toBe(1 + 4 * objectsIn(value).size);
      }),
      runs,
    );
  });

  it('has each object frozen or copied when readonly, and can be encoded again', () => {
    fc.assert(
      fc.property(arbitraryValue, (value) => {
        const text = overTheWire(value);
        const held = reader.hold(text, true);
        const [first, second] = [held.take(), held.take()];
        const others = objectsIn(second);
        expect(portrait(first)).toEqual(portrait(value));
        expect(
          [...objectsIn(first)].every((one) => (cannotBeLocked(one) ? !others.has(one) : Object.isFrozen(one))),
        ).toBe(true);
        expect(held.shared).toBe(![...others].some(cannotBeLocked));
        expect(Object.is(first, second)).toBe(held.shared);
        expect(writer.encode(first)).toBe(text);
      }),
      runs,
    );
  });
});

describe('damaged text', () => {
  const token = fc.oneof(
    fc.integer({ min: -4, max: 52 }).map(String),
    fc.constantFrom('"__proto__"', '"constructor"', '"prototype"', '"length"', 'null', '[]', '{}', '1e9', '0.5', ''),
  );
  const damaged = fc
    .tuple(arbitraryValue, fc.array(fc.tuple(fc.nat(), token), { minLength: 1, maxLength: 3 }))
    .map(([value, edits]) => {
      const tokens = writer.encode(value).split(/([,[\]{}:])/);
      for (const [at, replacement] of edits) tokens[(2 * at) % (tokens.length + 1)] = replacement;
      return tokens.join('');
    });
  const prototypes = [Object, Array, Map, Set, Date, Function, ...arbitraryClasses].map((type) => type.prototype);
  const members = () => prototypes.map((prototype) => [Reflect.ownKeys(prototype), Object.isFrozen(prototype)]);

  it('gives a value that can be taken, or a CodecError, and pollutes nothing', () => {
    const before = members();
    const outcomes = new Set<string>();
    fc.assert(
      fc.property(
        fc.oneof({ arbitrary: damaged, weight: 8 }, fc.json(), fc.string()),
        fc.boolean(),
        (text, readonly) => {
          for (const read of [() => reader.decode(text), () => reader.hold(text, readonly).take()]) {
            try {
              read();
              outcomes.add('read');
            } catch (error) {
              if (!(error instanceof CodecError)) throw error;
              outcomes.add('refused');
            }
          }
        },
      ),
      { ...runs, numRuns: 5000 },
    );
    expect(outcomes).toEqual(new Set(['read', 'refused']));
    expect(members()).toEqual(before);
  });
});
