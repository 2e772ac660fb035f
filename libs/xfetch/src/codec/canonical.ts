/// <reference lib="es2024.string" />
import { isDense, kindOf, membersOf, refuseSymbolKeys } from './object-kind.js';
import { type Collection, MAX_DEPTH, Refusal, refusePrimitive } from './refusal.js';
import { ShapeCache } from './shape-cache.js';
import { encodeCustom, type TypeRegistry } from './type-registry.js';

/** Bounds the work on an object that holds the same part many times over, since each is spelled out. */
const MAX_OBJECT_LENGTH = 2 ** 22;

interface Layout {
  readonly keys: readonly string[];
  readonly sorted: readonly string[];
  readonly labels: readonly string[];
}

const LENGTH_PREFIXES = Array.from({ length: 128 }, (_, length) => `${length}:`);
const layouts = new ShapeCache<Layout>();

/**
 * Well-formed text that unequal values never share, whatever the order of their properties. It can be read in only one
 * way, because a string is preceded by its length and everything else is bracketed or free of commas:
 *
 *     42    5:hello    7n    [T,F,N,U]    {page=2,sort=4:name}    Query{page=2}    Date(0)    Set[1]    @Decimal(3:1.5)
 *
 * Throws a CodecError for what cannot form a key.
 */
export function canonical(value: unknown, registry: TypeRegistry): string {
  try {
    return write(value, registry, 0);
  } catch (error) {
    throw Refusal.from(error).toError('value');
  }
}

/** The same for the arguments of a call. */
export function canonicalList(values: readonly unknown[], registry: TypeRegistry): string {
  try {
    return writeItems(values, values, registry, 0);
  } catch (error) {
    throw Refusal.from(error).toError('arguments');
  }
}

function write(value: unknown, registry: TypeRegistry, depth: number): string {
  if (typeof value === 'string')
    return value.isWellFormed() ? lengthPrefix(value.length) + value : JSON.stringify(value);
  if (typeof value === 'number') return value === 0 && 1 / value < 0 ? '-0' : `${value}`;
  if (typeof value === 'boolean') return value ? 'T' : 'F';
  if (value === undefined) return 'U';
  if (value === null) return 'N';
  if (typeof value === 'bigint') return `${value}n`;
  if (typeof value !== 'object') throw refusePrimitive(value);
  if (depth >= MAX_DEPTH) throw Refusal.tooDeep();
  return writeObject(value, registry, depth + 1);
}

function writeObject(value: object, registry: TypeRegistry, depth: number): string {
  const kind = kindOf(value, registry);
  switch (kind.kind) {
    case 'plain':
      return writeRecord(value, registry, depth);
    case 'bare':
      return `!${writeRecord(value, registry, depth)}`;
    case 'instance':
      return writeName(kind.name) + writeRecord(value, registry, depth);
    case 'array':
      if (!isDense(value as unknown[])) return `#${writeRecord(value, registry, depth)}`;
      return `[${writeItems(value, value as unknown[], registry, depth)}]`;
    case 'map':
    case 'set': {
      const members = writeItems(value, membersOf(value, kind.kind), registry, depth, kind.kind);
      return `${kind.kind === 'map' ? 'Map' : 'Set'}[${members}]`;
    }
    case 'leaf':
      return `${kind.name}(${write(kind.write(value), registry, depth)})`;
    case 'custom':
      try {
        return `@${writeName(kind.name)}(${write(encodeCustom(kind, value), registry, depth)})`;
      } catch (error) {
        throw Refusal.from(error).through(value, '');
      }
  }
}

/** Getters and non-enumerable properties count too: the method can read them. */
function writeRecord(record: object, registry: TypeRegistry, depth: number): string {
  refuseSymbolKeys(record);
  const keys = Object.getOwnPropertyNames(record);
  if (keys.length === 0) return '{}';
  const { sorted, labels } = layouts.get(keys) ?? layouts.add(layOut(keys));
  let text = '';
  let i = 0;
  try {
    for (; i < sorted.length; i++) {
      text += labels[i] + write((record as Record<string, unknown>)[sorted[i]], registry, depth);
      if (text.length > MAX_OBJECT_LENGTH) throw tooLong();
    }
  } catch (error) {
    throw Refusal.from(error).under(record, sorted[i]);
  }
  return `${text}}`;
}

function writeItems(
  source: object,
  items: readonly unknown[],
  registry: TypeRegistry,
  depth: number,
  collection?: Collection,
): string {
  let text = '';
  let i = 0;
  try {
    for (; i < items.length; i++) {
      const item = write(items[i], registry, depth);
      text = i === 0 ? item : `${text},${item}`;
      if (text.length > MAX_OBJECT_LENGTH) throw tooLong();
    }
  } catch (error) {
    throw Refusal.from(error).at(source, i, collection);
  }
  return text;
}

function lengthPrefix(length: number): string {
  return length < LENGTH_PREFIXES.length ? LENGTH_PREFIXES[length] : `${length}:`;
}

function layOut(keys: readonly string[]): Layout {
  const sorted = keys.toSorted();
  return { keys, sorted, labels: sorted.map((key, i) => `${i === 0 ? '{' : ','}${writeName(key)}=`) };
}

function writeName(name: string): string {
  return /^[\w$]+$/.test(name) ? name : JSON.stringify(name);
}

function tooLong(): Refusal {
  return new Refusal(`past the ${MAX_OBJECT_LENGTH} characters that a key may take`, 'Use an id or a digest instead');
}
