import { inspect } from 'node:util';
import ms from 'ms';
import { isRecord } from '../codec/object-kind.js';

const LONGEST_DURATION_MS = ms('10y');
const MOST_REMEMBERED = 1000;
/** The service checks its options on every call. */
const parsedDurations = new Map<string, number>();

/** `where` is the method that was given the option. */
export function refuse(where: string, option: string, value: unknown, expected: string): never {
  const shown = inspect(value, { depth: 0, maxArrayLength: 5, maxStringLength: 60, breakLength: Infinity });
  throw new TypeError(`${where}: ${option} must be ${expected}, not ${shown}`);
}

export function refuseUnknown(where: string, option: string, known: readonly string[]): never {
  throw new TypeError(`${where}: ${option} is not an option. The options are ${known.join(', ')}`);
}

/** Checks that `value` is an object with no fields but `known`. `option` is empty for the options themselves. */
export function checkFields(where: string, option: string, value: unknown, known: readonly string[]): void {
  if (!isRecord(value)) refuse(where, option || 'options', value, `an object with ${known.join(', ')}`);
  const unknown = Object.keys(value).find((field) => !known.includes(field));
  if (unknown !== undefined) refuseUnknown(where, option ? `${option}.${unknown}` : unknown, known);
}

export function checkFunction(where: string, option: string, value: unknown): void {
  if (typeof value !== 'function') refuse(where, option, value, 'a function');
}

export function checkStrings(where: string, option: string, value: unknown): asserts value is readonly string[] {
  if (!Array.isArray(value)) refuse(where, option, value, 'an array of strings');
  for (let i = 0; i < value.length; i++) {
    if (typeof value[i] !== 'string') refuse(where, `${option}[${i}]`, value[i], 'a string');
  }
}

export function countOf(where: string, option: string, value: unknown): number {
  return Number.isSafeInteger(value) && (value as number) > 0
    ? (value as number)
    : refuse(where, option, value, 'a whole number above 0');
}

export function durationMs(where: string, option: string, value: unknown): number {
  const parsed = typeof value === 'string' ? (parsedDurations.get(value) ?? parse(where, option, value)) : value;
  if (typeof parsed === 'number' && parsed >= 0 && parsed <= LONGEST_DURATION_MS) return parsed;
  return refuse(where, option, value, "a duration from 0 to 10 years, in milliseconds or as text such as '30s'");
}

export function positiveDurationMs(where: string, option: string, value: unknown): number {
  return durationMs(where, option, value) || refuse(where, option, value, 'a duration above 0');
}

function parse(where: string, option: string, text: string): number | undefined {
  const trimmed = text.trim();
  if (/^[\d.]+$/.test(trimmed) && Number(trimmed) !== 0) {
    refuse(where, option, text, `a number, or text with a unit such as '${trimmed}s' or '${trimmed}ms'`);
  }
  const parsed = trimmed === '' ? undefined : (ms(trimmed as ms.StringValue) as number | undefined);
  if (parsed !== undefined && parsedDurations.size < MOST_REMEMBERED) parsedDurations.set(text, parsed);
  return parsed;
}
