/// <reference lib="es2024.string" />
import type { ClassInfo } from './class-info.js';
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
 * Writes well-formed text that unequal values never share, whatever the order of their properties. It can be read in
 * only one way, because a string is preceded by its length and everything else is bracketed or free of commas:
 *
 *     42    5:hello    7n    [T,F,N,U]    {page=2,sort=4:name}    Query{page=2}    Date(0)    Set[1]    @Decimal(3:1.5)
 *
 * A class is written as its name, which every pod and deploy agrees on, so a writer refuses a second class of one name.
 * Keep one writer for all the calls of a method. Throws a CodecError for what cannot form a key.
 */
export class KeyWriter {
  private classes: Map<string, ClassInfo> | undefined;

  constructor(private readonly registry: TypeRegistry) {}

  value(value: unknown): string {
    try {
      return this.write(value, 0);
    } catch (error) {
      throw Refusal.from(error).toError('value');
    }
  }

  /** For the arguments of a call. */
  list(values: readonly unknown[]): string {
    try {
      return this.writeItems(values, values, 0);
    } catch (error) {
      throw Refusal.from(error).toError('arguments');
    }
  }

  /** Whether an object is written as its class and its own properties. Throws unless `value` accepts it. */
  isRecord(value: object): boolean {
    const { kind } = kindOf(value, this.registry);
    return kind === 'plain' || kind === 'bare' || kind === 'instance';
  }

  private write(value: unknown, depth: number): string {
    if (typeof value === 'string')
      return value.isWellFormed() ? lengthPrefix(value.length) + value : JSON.stringify(value);
    if (typeof value === 'number') return value === 0 && 1 / value < 0 ? '-0' : `${value}`;
    if (typeof value === 'boolean') return value ? 'T' : 'F';
    if (value === undefined) return 'U';
    if (value === null) return 'N';
    if (typeof value === 'bigint') return `${value}n`;
    if (typeof value !== 'object') throw refusePrimitive(value);
    if (depth >= MAX_DEPTH) throw Refusal.tooDeep();
    return this.writeObject(value, depth + 1);
  }

  private writeObject(value: object, depth: number): string {
    const kind = kindOf(value, this.registry);
    switch (kind.kind) {
      case 'plain':
        return this.writeRecord(value, depth);
      case 'bare':
        return `!${this.writeRecord(value, depth)}`;
      case 'instance':
        return this.writeClass(kind) + this.writeRecord(value, depth);
      case 'array':
        if (!isDense(value as unknown[])) return `#${this.writeRecord(value, depth)}`;
        return `[${this.writeItems(value, value as unknown[], depth)}]`;
      case 'map':
      case 'set': {
        const members = this.writeItems(value, membersOf(value, kind.kind), depth, kind.kind);
        return `${kind.kind === 'map' ? 'Map' : 'Set'}[${members}]`;
      }
      case 'leaf':
        return `${kind.name}(${this.write(kind.write(value), depth)})`;
      case 'custom':
        try {
          return `@${writeName(kind.name)}(${this.write(encodeCustom(kind, value), depth)})`;
        } catch (error) {
          throw Refusal.from(error).through(value, '');
        }
    }
  }

  /** Getters and non-enumerable properties count too: the method can read them. */
  private writeRecord(record: object, depth: number): string {
    refuseSymbolKeys(record);
    const keys = Object.getOwnPropertyNames(record);
    if (keys.length === 0) return '{}';
    const { sorted, labels } = layouts.get(keys) ?? layouts.add(layOut(keys));
    let text = '';
    let i = 0;
    try {
      for (; i < sorted.length; i++) {
        text += labels[i] + this.write((record as Record<string, unknown>)[sorted[i]], depth);
        if (text.length > MAX_OBJECT_LENGTH) throw tooLong();
      }
    } catch (error) {
      throw Refusal.from(error).under(record, sorted[i]);
    }
    return `${text}}`;
  }

  private writeItems(source: object, items: readonly unknown[], depth: number, collection?: Collection): string {
    let text = '';
    let i = 0;
    try {
      for (; i < items.length; i++) {
        const item = this.write(items[i], depth);
        text = i === 0 ? item : `${text},${item}`;
        if (text.length > MAX_OBJECT_LENGTH) throw tooLong();
      }
    } catch (error) {
      throw Refusal.from(error).at(source, i, collection);
    }
    return text;
  }

  private writeClass(info: ClassInfo): string {
    const known = (this.classes ??= new Map<string, ClassInfo>()).get(info.name);
    if (known === undefined) this.classes.set(info.name, info);
    else if (known !== info) throw Refusal.namesake(info.name);
    return writeName(info.name);
  }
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
