import { isDeepStrictEqual, types } from 'node:util';
import { hasAddedProperties } from './lock.js';

/** A built-in that holds no other values, and so is written as one JSON primitive. */
export interface Leaf<T extends object = object> {
  readonly kind: 'leaf';
  readonly name: string;
  /** Whether the value really is of this type, with no properties added. */
  isPure(value: T): boolean;
  write(value: T): string | number | null;
  /** May throw anything for malformed data. */
  read(data: unknown): T;
  copy(value: T): T;
  /** Memory that one retains, on the heap and off it. */
  bytes(value: T): number;
}

export function expectString(data: unknown): string {
  if (typeof data !== 'string') throw new TypeError('Expected a string');
  return data;
}

export const DATE: Leaf<Date> = {
  kind: 'leaf',
  name: 'Date',
  isPure: (date) => types.isDate(date) && !hasAddedProperties(date),
  write: (date) => (Number.isNaN(date.getTime()) ? null : date.getTime()),
  read: (time) => new Date(typeof time === 'number' ? time : NaN),
  copy: (date) => new Date(date.getTime()),
  bytes: () => 112,
};

const REGEXP: Leaf<RegExp> = {
  kind: 'leaf',
  name: 'RegExp',
  isPure: (pattern) =>
    types.isRegExp(pattern) && Reflect.ownKeys(pattern).length === 1 && Number.isSafeInteger(pattern.lastIndex),
  write: ({ lastIndex, flags, source }) => `${lastIndex}/${flags}/${source}`,
  read(data) {
    const [lastIndex, flags, ...source] = expectString(data).split('/');
    return Object.assign(new RegExp(source.join('/'), flags), { lastIndex: Number(lastIndex) });
  },
  copy: (pattern) => Object.assign(new RegExp(pattern), { lastIndex: pattern.lastIndex }),
  bytes: ({ source }) => 200 + source.length,
};

const ADDRESS: Leaf<URL> = {
  kind: 'leaf',
  name: 'URL',
  isPure: (url) => Object.keys(url).length === 0,
  write: (url) => url.href,
  read: (href) => new URL(expectString(href)),
  copy: (url) => new URL(url.href),
  bytes: (url) => 170 + url.href.length,
};

type Binary = ArrayBuffer | ArrayBufferView;

function bytesOf(value: Binary): Buffer {
  return ArrayBuffer.isView(value) ? Buffer.from(value.buffer, value.byteOffset, value.byteLength) : Buffer.from(value);
}

/** `wrap` is given memory of its own: a slice of Buffer's pool would keep the whole pool alive. */
function binary(name: string, wrap: (memory: ArrayBuffer) => Binary): Leaf<Binary> {
  return {
    kind: 'leaf',
    name,
    // Listing a typed array's keys would list every index; a comparison with a new view sees only the added ones.
    isPure: (value) =>
      types.isTypedArray(value) ? isDeepStrictEqual(value, value.subarray()) : !hasAddedProperties(value),
    write: (value) => bytesOf(value).toString('base64'),
    read: (data) => wrap(new Uint8Array(Buffer.from(expectString(data), 'base64')).buffer),
    copy: (value) => wrap(new Uint8Array(bytesOf(value)).buffer),
    bytes: (value) => 190 + value.byteLength,
  };
}

const VIEWS: (new (memory: ArrayBuffer) => ArrayBufferView)[] = [
  DataView,
  Int8Array,
  Uint8Array,
  Uint8ClampedArray,
  Int16Array,
  Uint16Array,
  Int32Array,
  Uint32Array,
  Float32Array,
  Float64Array,
  BigInt64Array,
  BigUint64Array,
];

/** Stored entries refer to a leaf by its position: add new ones at the end. */
export const LEAVES: readonly Leaf[] = [
  DATE,
  REGEXP,
  ADDRESS,
  { ...binary('Buffer', (memory) => Buffer.from(memory)), copy: (buffer: Buffer) => Buffer.from(buffer) },
  binary('ArrayBuffer', (memory) => memory),
  ...VIEWS.map((View) => binary(View.name, (memory) => new View(memory))),
];

export const LEAF_BY_NAME: ReadonlyMap<string, Leaf> = new Map(LEAVES.map((leaf) => [leaf.name, leaf]));
