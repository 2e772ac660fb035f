import { inspect, types } from 'node:util';
import { type ClassInfo, lineageOf, USE_TYPES } from './class-info.js';
import { type Leaf, LEAF_BY_NAME } from './leaves.js';
import { hasAddedProperties } from './lock.js';
import { type Collection, Refusal } from './refusal.js';
import type { Custom, TypeRegistry } from './type-registry.js';

export type ObjectKind = ClassInfo | Custom | Leaf | { readonly kind: 'plain' | 'bare' | 'array' | 'map' | 'set' };

const ARRAY: ObjectKind = { kind: 'array' };
const MAP: ObjectKind = { kind: 'map' };
const SET: ObjectKind = { kind: 'set' };

/** From this length on, listing an array's indices takes longer than `inspect` does. */
const LONG_ARRAY = 64;
const NAMES_ONLY = { showHidden: true, maxArrayLength: 0, depth: 0, customInspect: false };

/** Decides how an object is taken apart, for values and keys alike. Throws a Refusal if it cannot be. */
export function kindOf(value: object, registry: TypeRegistry): ObjectKind {
  const prototype = Object.getPrototypeOf(value) as object | null;
  const custom = registry.customFor(value, prototype);
  if (custom) return custom;
  if (types.isProxy(value)) throw new Refusal('a Proxy', 'Copy what it stands for into plain data');
  if (prototype === Array.prototype && Array.isArray(value)) return ARRAY;
  const lineage = lineageOf(prototype);
  if (lineage.kind === 'opaque') throw new Refusal(lineage.what, lineage.fix);
  if (lineage.kind === 'built-in') return builtInKind(value, lineage.name);
  if (Array.isArray(value)) throw new Refusal('an array with a replaced prototype', 'Copy it with Array.from()');
  if (lineage.kind === 'instance' && Object.hasOwn(value, 'constructor') && typeof value.constructor === 'function') {
    throw new Refusal(`a ${lineage.name}, which carries its own constructor`, USE_TYPES);
  }
  return lineage;
}

function builtInKind(value: object, name: string): ObjectKind {
  if (name === 'Array' && Array.isArray(value)) return ARRAY;
  const leaf = LEAF_BY_NAME.get(name);
  const kind = leaf ?? (name === 'Map' ? MAP : name === 'Set' ? SET : undefined);
  if (!kind) throw new Refusal(`a built-in ${name}, which has internal state`, USE_TYPES);
  if (leaf ? leaf.isPure(value) : !hasAddedProperties(value)) return kind;
  throw new Refusal(`a ${name} with properties of its own`, 'Move them to an object beside it');
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Whether an array is just its items, with no holes and no added properties. */
export function isDense(array: readonly unknown[]): boolean {
  const { length } = array;
  // Only `inspect` can list an array's names without its indices. If its wording changes, the check below decides.
  if (length >= LONG_ARRAY && !array.includes(undefined)) {
    if (inspect(array, NAMES_ONLY) === `[ ... ${length} more items, [length]: ${length} ]`) return true;
  }
  // Own keys come in order: the indices, `length`, then whatever was added.
  const keys = Reflect.ownKeys(array);
  return keys.length === length + 1 && keys[length] === 'length';
}

export function refuseSymbolKeys(value: object): void {
  if (Object.getOwnPropertySymbols(value).length > 0) throw new Refusal('an object with symbol keys', USE_TYPES);
}

/** A Set's values, or a Map's keys and values in turn. */
export function membersOf(collection: object, kind: Collection): unknown[] {
  if (kind === 'set') return [...(collection as Set<unknown>)];
  const members: unknown[] = [];
  for (const [key, value] of collection as Map<unknown, unknown>) members.push(key, value);
  return members;
}
