/**
 * The stored form of a value is one JSON array: `[data, owner, key, fix, owner, key, fix, ...]`.
 *
 * `data` is the value as far as JSON can say it, so plain data needs nothing but JSON.parse. Each triple after it
 * mends one position: property or index `key` of the container that triple number `owner` dealt with. Triples count
 * from 1, and owner 0 is a box around `data` itself. `fix` is one of:
 *
 * - a member of `Fix`;
 * - `Fix.FirstLeaf` plus a position in LEAVES;
 * - a class's id, or CUSTOM_MARK and a name from `types`, whose data is a nested array of this same form;
 * - `Fix.FirstName` plus n, for the nth such text that has appeared already;
 * - minus a triple's number, for one more reference to its object.
 */
export const Fix = {
  /** Changes nothing: makes an array or object available as an owner. */
  Open: 0,
  Undefined: 1,
  /** NaN, an infinity or -0, as text. */
  Number: 2,
  /** In hexadecimal, which converts in linear time. */
  BigInt: 3,
  NullPrototype: 4,
  /** An array with holes or named properties, written as an object with a `length`. */
  SparseArray: 5,
  /** An array of keys and values in turn. */
  Map: 6,
  Set: 7,
  /** An array of like records, written as in table.ts. Later triples see it as if it had been written in full. */
  Table: 8,
  FirstLeaf: 10,
  FirstName: 50,
} as const;

export const CUSTOM_MARK = '@';
