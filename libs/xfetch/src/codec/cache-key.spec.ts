import fc from 'fast-check';
import { callIdentity, escapePart, keyIdentity, readableTags, userTag, variantKey } from './cache-key.js';
import { KeyWriter } from './canonical.js';
import { TypeRegistry } from './type-registry.js';

const canonicalList = (args: readonly unknown[], types: TypeRegistry) => new KeyWriter(types).list(args);
const registry = new TypeRegistry([]);
const runs = { seed: 20_270_104, numRuns: 10_000 };

// Few units, all of them meaningful to the format, so that a weak escape would soon give two inputs one key.
const tricky = fc.string({
  unit: fc.constantFrom('a', '/', '@', '#', ':', '%', '%2F', '%40', ',', ' ', '{', '\ud800', '\ud801', '\ufffd'),
  maxLength: 2,
});
const part = fc.oneof(
  { arbitrary: tricky, weight: 6 },
  { arbitrary: tricky.map((end) => 'a'.repeat(159) + end), weight: 1 },
);

const variant = fc
  .tuple(fc.constantFrom('key', 'call', 'secret call'), part, fc.array(part, { maxLength: 2 }), part, part)
  .map(([kind, name, args, version, context]) => {
    const identity =
      kind === 'key'
        ? keyIdentity(name)
        : callIdentity(escapePart(name), canonicalList(args, registry), kind !== 'call');
    const input = JSON.stringify([kind === 'key' ? null : args, name, version, context]);
    return { input, key: variantKey(identity, version, context) };
  });
const tag = part.map((text) => ({ input: JSON.stringify(text), key: userTag(text) }));

describe('a cache key', () => {
  it('is never shared by different names, arguments, versions, contexts or tags', () => {
    const inputs = new Map<string, string>();
    fc.assert(
      fc.property(fc.oneof(variant, variant, tag), ({ input, key }) => {
        if (!inputs.has(key)) inputs.set(key, input);
        return inputs.get(key) === input;
      }),
      runs,
    );
    expect(inputs.size).toBeGreaterThan(runs.numRuns / 2);
  });

  it('keeps parts apart when a separator moves from one to the next', () => {
    const keys = [
      variantKey(keyIdentity('a'), 'b', 'c'),
      variantKey(keyIdentity('a@b/c'), '', ''),
      variantKey(keyIdentity('a'), 'b/c', ''),
      variantKey(keyIdentity('a'), 'b', '/c'),
      variantKey(keyIdentity('a'), 'b/', 'c'),
      callIdentity(escapePart('a/b'), 'c', false),
      callIdentity(escapePart('a'), 'b/c', false),
      ...['a:b', 'a-b', 'a%3Ab', '\ud800', '\ud801', '\ufffd', escapePart('\ud800')].map(keyIdentity),
    ];
    expect(new Set(keys).size).toBe(keys.length);
  });

  it('is ASCII with no colon, comma, space or brace', () => {
    fc.assert(
      fc.property(fc.oneof(variant, tag), ({ key }) => {
        expect(key).toMatch(/^[kmt]\/[!-~]*$/);
        expect(key).not.toMatch(/[:,{}]/);
      }),
      { ...runs, numRuns: 2000 },
    );
  });

  it('shows short arguments, and hashes long or secret ones', () => {
    expect(callIdentity('Products.find', '42', false)).toBe('m/Products.find/42');
    expect(callIdentity('Products.find', '42', true)).toMatch(/^m\/Products\.find\/#[\w-]{43}$/);
    expect(keyIdentity('x'.repeat(1e6))).toMatch(/^k\/#[\w-]{43}$/);
  });
});

describe('readable tags', () => {
  it("are the user's own, as they were written", () => {
    expect(readableTags([keyIdentity('a'), userTag('product:1'), userTag('100% é')])).toEqual(['product:1', '100% é']);
  });
});
