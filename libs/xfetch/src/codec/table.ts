// A list of records that have the same keys is stored as a table: `[keys, value, value, ...]`, row after row.
// That is shorter, and spares JSON.parse from looking up every key in every row.
import { malformed } from './codec-error.js';
import { MAX_FAST_KEYS } from './heap-size.js';
import { isRecord } from './object-kind.js';
import { RecordShape } from './record-shape.js';
import { sameKeys } from './shape-cache.js';
import { NO_SLOT, type Part } from './templates.js';

/** Below this, a table saves less time than it costs. */
const FEWEST_ROWS = 8;

function keysOf(row: unknown): string[] {
  return isRecord(row) ? Object.keys(row) : [];
}

/** The table for a list that is ready for JSON.stringify, or `undefined` if it does not suit one. */
export function tableOf(rows: readonly unknown[]): unknown[] | undefined {
  if (rows.length < FEWEST_ROWS) return undefined;
  const keys = keysOf(rows[0]);
  if (keys.length === 0 || keys.length > MAX_FAST_KEYS) return undefined;
  const table: unknown[] = [keys];
  for (const row of rows) {
    if (!sameKeys(keysOf(row), keys)) return undefined;
    for (const value of Object.values(row as object)) table.push(value);
  }
  return table;
}

/** What JSON.parse would have made of the list itself. */
export function rowsOf(table: unknown): object[] {
  if (!Array.isArray(table)) throw malformed();
  const keys: unknown = table[0];
  if (!Array.isArray(keys) || !keys.every((key) => typeof key === 'string')) throw malformed();
  if (keys.length === 0 || (table.length - 1) % keys.length !== 0) throw malformed();
  const shape = RecordShape.of(Object.prototype, keys);
  const rows: object[] = [];
  for (let at = 1; at < table.length; at += keys.length) rows.push(shape.make(table as Part[], at, undefined, NO_SLOT));
  return rows;
}
