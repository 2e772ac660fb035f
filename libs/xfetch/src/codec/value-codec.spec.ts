import { jest } from '@jest/globals';
import { execFileSync } from 'node:child_process';
import { Readable } from 'node:stream';
import { runInNewContext } from 'node:vm';
import { Dog, Guarded, portrait } from '../../../../test/support/arbitrary-value.js';
import { CodecError } from './codec-error.js';
import { type TypeOption, TypeRegistry } from './type-registry.js';
import { ValueCodec } from './value-codec.js';

const codecWith = (...types: TypeOption[]) => new ValueCodec(new TypeRegistry(types));

/** The value after each way back. Takes enough copies for their shapes to be compiled. */
function everyWayBack(value: unknown, codec = codecWith()): any[] {
  const text = Buffer.from(codec.encode(value)).toString();
  const held = codec.hold(text, false);
  const first = held.take();
  for (let i = 0; i < 210; i++) held.take();
  return [codec.decode(text), first, held.take(), codec.hold(text, true).take()];
}

function refusalOf(value: unknown, codec = codecWith()): string {
  try {
    codec.encode(value);
  } catch (error) {
    if (error instanceof CodecError) return error.message;
    throw error;
  }
  throw new Error('The value was accepted');
}

const longArray = () => Array.from({ length: 100 }, (_, i) => i);

function nested(depth: number, wrap: (inner: unknown) => unknown): unknown {
  let value: unknown = 1;
  for (let i = 0; i < depth; i++) value = wrap(value);
  return value;
}

describe('a supported value', () => {
  const cycle: any = { map: new Map(), date: new Date(5) };
  cycle.map.set(cycle, [cycle.map, cycle.date, new Set([cycle])]);

  it.each<[string, unknown]>([
    ['falsy values', [0, false, '', null, NaN, undefined, -0, 0n]],
    ['undefined alone', undefined],
    ['an undefined property', { a: undefined }],
    ['infinities and BigInts', [Infinity, -Infinity, -(2n ** 200n), 2n ** 64n]],
    ['lone surrogates', { '\ud800': 'a\udfffb😀' }],
    ['Dates, one invalid', { at: new Date(-1), never: new Date(NaN) }],
    ['a Buffer of all 256 bytes', Buffer.from(Array.from({ length: 256 }, (_, i) => i))],
    ['views of part of a buffer', [new Int32Array([1, 2, 3]).subarray(1), new DataView(new ArrayBuffer(8), 2)]],
    ['a RegExp in mid-search', Object.assign(/a\/b/g, { lastIndex: 2 })],
    ['a URL', new URL('https://example.com/a?b#c')],
    ['an array with holes', Object.assign([], { 2: 'x', length: 5 })],
    ['an array with a hole and a name', Object.assign([], { 1: 'x', total: 7 })],
    ['a long array with a name', Object.assign(longArray(), { total: 7 })],
    ['a long array with a hole at its end', Object.assign(longArray(), { length: 101 })],
    ['a long array with special items', [...longArray(), undefined, -0, 1n]],
    ['an own toJSON that is data', { toJSON: 'text', at: new Date(1) }],
    ['an own __proto__ that JSON cannot say', Object.fromEntries([['__proto__', new Date(1)]])],
    ['a null prototype', Object.assign(Object.create(null), { a: 1 })],
    ['an own __proto__', JSON.parse('{"__proto__":{"admin":true}}')],
    ['property order', { z: 1, a: 2, m: 3 }],
    ['a cycle through a Map and a Set', cycle],
    ['a subclass', Object.assign(new Dog(), { born: new Date(1) })],
    ['a property that shadows a setter', Object.defineProperty(new Guarded(), 'name', { value: 1, enumerable: true })],
    ['a dictionary', Object.fromEntries(Array.from({ length: 2000 }, (_, i) => [`key${i}`, { i }]))],
    ['keys that look like code', { '"];throw 1;//': 1, '${process.exit()}': 2 }],
  ])('comes back the same: %s', (_, value) => {
    for (const result of everyWayBack(value)) expect(portrait(result)).toEqual(portrait(value));
  });

  it('keeps the bytes of an ArrayBuffer', () => {
    for (const result of everyWayBack(new Uint8Array([1, 2]).buffer))
      expect([...new Uint8Array(result)]).toEqual([1, 2]);
  });

  it('is accepted from another realm', () => {
    const value = runInNewContext('({ a: [new Date(1), new Map([[1, new Set([/x/])]]), new Uint16Array(2)] })');
    const local = { a: [new Date(1), new Map([[1, new Set([/x/])]]), new Uint16Array(2)] };
    for (const result of everyWayBack(value)) expect(portrait(result)).toEqual(portrait(local));
  });

  it('is accepted when it is a Date made under fake timers', () => {
    jest.useFakeTimers({ now: 1234 });
    try {
      const results = everyWayBack(new Date());
      for (const result of [...results, ...everyWayBack(results[3])]) expect(result).toStrictEqual(new Date(1234));
    } finally {
      jest.useRealTimers();
    }
  });

  it('is copied in a process that forbids code generation', () => {
    const script = `
      const { ValueCodec } = await import('./dist/esm/codec/value-codec.js');
      const { TypeRegistry } = await import('./dist/esm/codec/type-registry.js');
      const codec = new ValueCodec(new TypeRegistry([]));
      const held = codec.hold(codec.encode({ a: [{ b: 1 }] }), false);
      for (let i = 0; i < 1000; i++) held.take().a[0].b++;
      console.log(JSON.stringify(held.take()));`;
    const flags = ['--disallow-code-generation-from-strings', '--input-type=module'];
    expect(execFileSync(process.execPath, [...flags, '-e', script], { encoding: 'utf8' })).toBe('{"a":[{"b":1}]}\n');
  });

  it('is still copied right after more shapes were compiled than are kept', () => {
    const codec = codecWith();
    const held = Array.from({ length: 1100 }, (_, i) => codec.hold(codec.encode({ [`field${i}`]: i }), false));
    for (const one of held) for (let i = 0; i < 201; i++) one.take();
    expect(held.map((one) => one.take())).toEqual(held.map((_, i) => ({ [`field${i}`]: i })));
  });
});

describe('a list of like records', () => {
  const rowsWith = (make: (id: number) => object) => Array.from({ length: 8 }, (_, id) => make(id));

  it('is stored with its keys once', () => {
    expect(codecWith().encode(rowsWith((id) => ({ id })))).toBe('[[["id"],0,1,2,3,4,5,6,7],0,0,8]');
  });

  const owner: any = {};
  owner.pets = rowsWith((id) => Object.assign(new Dog(), { id, born: new Date(id), owner }));
  owner.favourite = owner.pets[3];
  const inItself: object[] = [];
  inItself.push(...rowsWith((id) => ({ id, siblings: inItself })));

  it.each<[string, unknown]>([
    ['instances that refer to their owner, and are referred to', owner],
    ['rows that refer to their list', inItself],
    ['rows that hold such lists', rowsWith((id) => ({ id, lines: rowsWith((line) => ({ line, note: undefined })) }))],
    ['rows with a __proto__ of their own', rowsWith(() => JSON.parse('{"__proto__":{"admin":true}}'))],
    ['one row with its keys in another order', [...rowsWith((id) => ({ id, name: 'a' })), { name: 'b', id: 9 }]],
    ['rows without keys', rowsWith(() => ({}))],
  ])('comes back whole: %s', (_, value) => {
    for (const back of everyWayBack(value)) expect(portrait(back)).toEqual(portrait(value));
  });

  it.each(['{}', '[]', '[[],1]', '[[1],1]', '["id",1]', '[["a","b"],1]'])('is refused when damaged: %s', (table) => {
    expect(() => codecWith().decode(`[${table},0,0,8]`)).toThrow(CodecError);
  });
});

describe('a value that cannot be rebuilt', () => {
  class Account {
    #balance = 1;
    balance() {
      return this.#balance;
    }
  }
  const secrets = new WeakMap();
  class Vault {
    open() {
      return secrets.get(this);
    }
  }
  class Savings extends Account {}
  class Page extends Array {}
  class Index extends Map {}
  const Downlevelled = runInNewContext('(class Old { get x() { return __classPrivateFieldGet(this, _Old_x, "f"); } })');

  it.each<[unknown, string]>([
    [{ items: [1, 2, 3, { onSave() {} }] }, 'value.items[3].onSave is a function. Leave it out'],
    [[Symbol('s')], 'value[0] is a symbol'],
    [{ [Symbol('s')]: 1 }, 'symbol keys'],
    [Object.assign([1], { [Symbol('s')]: 1 }), 'symbol keys'],
    [{ a: Promise.resolve() }, 'value.a is a promise. Await it'],
    [Readable.from([]), 'a stream'],
    [new Account(), 'Account, which has #private state'],
    [new Savings(), '#private state'],
    [new Vault(), '#private state'],
    [new Downlevelled(), '#private state'],
    [new URLSearchParams('a=1'), '#private state'],
    [new Page(), 'extends the built-in Array'],
    [new Index(), 'extends the built-in Map'],
    [new WeakMap(), 'built-in WeakMap'],
    [new Error('x'), 'built-in Error'],
    [Object(1), 'built-in Number'],
    [new Intl.Collator(), 'built-in Collator'],
    [[1].values(), 'belongs to no class'],
    [Object.create({ inherited: 1 }), 'belongs to no class'],
    [new (class {})(), 'nameless class'],
    [new Proxy({}, {}), 'a Proxy'],
    [Object.defineProperty({}, 'a', { get: () => 1, enumerable: true }), 'value.a is a getter'],
    [Object.defineProperty({}, 'a', { value: 1 }), 'value.a is a non-enumerable'],
    [Object.defineProperty([1], 'meta', { value: 1 }), 'value.meta is a non-enumerable'],
    [Object.defineProperty(longArray(), 'meta', { value: 1 }), 'value.meta is a non-enumerable'],
    [Object.assign(longArray(), { [Symbol('s')]: 1 }), 'symbol keys'],
    [Object.assign(new Date(), { zone: 'UTC' }), 'Date with properties'],
    [Object.assign(new Map(), { total: 1 }), 'Map with properties'],
    [Object.assign(Buffer.alloc(2), { type: 'png' }), 'Buffer with properties'],
  ])('is refused with its path and cause (%#)', (value, message) => {
    expect(refusalOf(value)).toContain(message);
  });

  it('is refused without naming Map keys or dictionary keys', () => {
    const message = refusalOf({ byMail: { 'ann@example.com': new Map([['hunter', () => 1]]) } });
    expect(message).toMatch(/^value\.byMail\[\?\]\.values\(\)\[0\] is a function/);
  });

  it.each<[string, (inner: unknown) => unknown]>([
    ['objects', (next) => ({ next })],
    ['arrays', (next) => [next]],
    ['Maps', (next) => new Map([[1, next]])],
  ])('is accepted at 500 levels of %s and refused past them', (_, wrap) => {
    const codec = codecWith();
    const text = codec.encode(nested(500, wrap));
    for (const result of everyWayBack(nested(500, wrap))) expect(codec.encode(result)).toBe(text);
    expect(refusalOf(nested(501, wrap))).toContain('more than 500 levels');
    expect(refusalOf(nested(100_000, wrap)).length).toBeLessThan(250);
  });
});

describe('classes', () => {
  it('are unknown to another codec until it learns or lists them', () => {
    const text = codecWith().encode(new Dog());
    const fresh = codecWith();
    expect(() => fresh.decode(text)).toThrow(/instance of Dog .*`types`/);
    expect(() => fresh.hold(text, false)).toThrow(CodecError);
    for (const type of [undefined, null, 1, Object, String, Promise, Date, () => 1, Dog]) fresh.learn(type);
    expect(fresh.decode(text)).toBeInstanceOf(Dog);
    expect(codecWith(Dog).decode(text)).toBeInstanceOf(Dog);
  });

  it('are rebuilt without running their constructor', () => {
    let runs = 0;
    class Counted {
      run = ++runs;
    }
    for (const result of everyWayBack(new Counted())) expect(result).toBeInstanceOf(Counted);
    expect(runs).toBe(1);
  });

  it('are not taken for #private when they only mention a colour', () => {
    class Theme {
      fallback() {
        return '#fff';
      }
    }
    expect(everyWayBack(new Theme())[0].fallback()).toBe('#fff');
  });

  it('are not read as a namesake with other members, and the second of a name is refused', () => {
    const [Public, Admin] = runInNewContext('[class User { greet() {} }, class User { ban() {} }]');
    const codec = codecWith();
    const text = codec.encode(new Public());
    expect(() => codec.decode(codecWith().encode(new Admin()))).toThrow(CodecError);
    expect(refusalOf(new Admin(), codec)).toContain('two different classes named User');
    expect(refusalOf(new Admin(), codecWith(Public))).toContain('two different classes named User');
    expect(codec.decode(text)).toBeInstanceOf(Public);
  });

  it('are neither written nor read once two look exactly alike', () => {
    const [First, Second] = runInNewContext('[class User {}, class User {}]');
    const codec = codecWith();
    const text = codec.encode(new First());
    expect(refusalOf(new Second(), codec)).toContain('two different classes named User');
    expect(refusalOf(new First(), codec)).toContain('two different classes named User');
    expect(() => codec.decode(text)).toThrow(CodecError);
  });
});

describe('a custom type', () => {
  class Box {
    #content: unknown;
    constructor(content: unknown) {
      this.#content = content;
    }
    get content() {
      return this.#content;
    }
  }
  const box = { type: Box, encode: (value: Box) => value.content, decode: (content: unknown) => new Box(content) };
  const fail = (): never => {
    throw new Error('hunter2');
  };

  it('keeps nested special values and its own identity', () => {
    const shared = new Box(new Map([[1n, new Box(new Date(3))]]));
    for (const [first, second] of everyWayBack([shared, shared], codecWith(box))) {
      expect(first).toBe(second);
      expect(first.content.get(1n).content).toEqual(new Date(3));
    }
  });

  it.each([false, true])('is decoded from fresh data for each caller (readonly: %s)', (readonly) => {
    const codec = codecWith(box);
    const held = codec.hold(codec.encode(new Box([1])), readonly);
    (held.take() as any).content.push(2);
    expect((held.take() as Box).content).toEqual([1]);
    expect(held.shared).toBe(false);
  });

  it('fails without quoting the error of its encode or decode', () => {
    expect(refusalOf([new Box(1)], codecWith({ ...box, encode: fail }))).toMatch(
      /^value\[0\] is a Box whose `encode`(?!.*hunter2)/,
    );
    const codec = codecWith({ ...box, decode: fail });
    const text = codec.encode(new Box(1));
    expect(() => codec.decode(text)).toThrow(/^The `decode` of Box(?!.*hunter2)/);
    expect(() => codec.hold(text, false)).toThrow(CodecError);
  });

  it('is refused when its data leads back to it', () => {
    const owner: any = {};
    owner.box = new Box(owner);
    expect(refusalOf(owner, codecWith(box))).toContain('value.box is a circular reference');
  });
});

describe('a readonly value', () => {
  const hold = (value: unknown) => codecWith().hold(codecWith().encode(value), true);

  it('is one object that refuses every change', () => {
    const original = { list: [1], at: new Date(1), map: new Map([[1, { a: 1 }]]), set: new Set([1]) };
    const held = hold(original);
    const value = held.take() as typeof original;
    const dateSetters = Object.getOwnPropertyNames(Date.prototype).filter((name) => name.startsWith('set'));
    const changes = [
      () => value.list.push(2),
      () => (value.map.get(1)!.a = 2),
      () => value.map.set(2, { a: 2 }),
      () => value.map.delete(1),
      () => value.map.clear(),
      () => value.set.add(2),
      () => value.set.delete(1),
      () => value.set.clear(),
      ...dateSetters.map((name) => () => (value.at as any)[name](5)),
    ];
    for (const change of changes) expect(change).toThrow(TypeError);
    expect(held.shared).toBe(true);
    expect(held.take()).toBe(value);
    expect(value).toStrictEqual(original);
  });

  it('has its Buffer copied, and the rest shared', () => {
    const held = hold({ file: Buffer.from('a'), meta: { tags: ['x'] } });
    const [first, second] = [held.take(), held.take()] as any[];
    first.file[0] = 0;
    expect(held.shared).toBe(false);
    expect([second.file.toString(), (held.take() as any).file.toString()]).toEqual(['a', 'a']);
    expect(first.meta).toBe(second.meta);
  });

  it('is shared without asking when it is a primitive', () => {
    expect(codecWith().hold(codecWith().encode(7n), false)).toMatchObject({ shared: true });
  });
});

describe('hostile text', () => {
  it.each([
    '',
    '{"secret"',
    '{}',
    '[]',
    '[{},0,0]',
    '[{},0,0,0,1,"__proto__",0,2,"polluted",1]',
    '[{},0,0,0,1,"constructor",0]',
    '[[],0,0,0,1,"length",1]',
    '["abc",0,0,0,1,0,1]',
    '["YQ==",0,0,13,0,0,13]',
    '[{"a":1},0,0,"Object~x"]',
    '[{"a":1},0,0,"@constructor"]',
    '[[],0,0,4]',
    '[null,0,0,-1]',
    '[{"length":-1},0,0,5]',
    '["0/g/(",0,0,11]',
  ])('is a CodecError that does not quote it: %s', (text) => {
    for (const read of [() => codecWith().decode(text), () => codecWith().hold(text, false)]) {
      expect(read).toThrow(CodecError);
      expect(read).not.toThrow(/secret/);
    }
    expect(Object.keys(Object.prototype)).toEqual([]);
  });

  it('is refused by hold when nested without end', () => {
    expect(() => codecWith().hold('['.repeat(100_000) + ']'.repeat(100_000), false)).toThrow(CodecError);
  });

  it('takes no memory for the holes of a vast array', () => {
    const before = process.memoryUsage().heapUsed;
    const held = codecWith().hold('[{"5":1,"length":30000000},0,0,5]', false);
    const copies = Array.from({ length: 5 }, () => held.take() as unknown[]);
    expect(process.memoryUsage().heapUsed - before).toBeLessThan(50e6);
    expect(copies[4].length).toBe(30_000_000);
  });
});
