// What V8 allocates on a 64-bit Node, in bytes.

const WORD = 8;
const BOXED_NUMBER = 16;
const BEYOND_LATIN_1 = /[\u0100-\uffff]/;

/** JSON.parse gives equal strings up to this length one shared copy. */
export const MAX_INTERNED_LENGTH = 10;

/** With more keys than this, a parsed object is a hash table. */
export const MAX_FAST_KEYS = 127;

export function stringBytes(text: string): number {
  const length = text.length > WORD && BEYOND_LATIN_1.test(text) ? text.length * 2 : text.length;
  return 16 + Math.ceil(length / WORD) * WORD;
}

/** Beyond the word that points to it. Small integers live in that word. */
export function numberBytes(value: number | bigint): number {
  if (typeof value === 'bigint') return 16 + Math.ceil(value.toString(16).length / 16) * WORD;
  return (value | 0) === value ? 0 : BOXED_NUMBER;
}

export function objectBytes(fields: number): number {
  return 24 + fields * WORD;
}

export function arrayBytes(length: number): number {
  return length === 0 ? 32 : 48 + length * WORD;
}

export function keyListBytes(keys: readonly string[]): number {
  return keys.reduce((sum, key) => sum + stringBytes(key), arrayBytes(keys.length));
}

/** The hash table of an object with very many keys, or with scattered indices. */
export function dictionaryBytes(entries: number): number {
  return 64 + powerOfTwo(entries * 1.5) * 3 * WORD;
}

/** The hidden class of an object whose keys no other has. */
export function hiddenClassBytes(keys: number): number {
  return 104 + keys * 26;
}

export function collectionBytes(entries: number, wordsPerEntry: number): number {
  return 72 + powerOfTwo(entries) * (wordsPerEntry + 1.5) * WORD;
}

function powerOfTwo(atLeast: number): number {
  return 2 ** Math.ceil(Math.log2(Math.max(atLeast, 4)));
}
