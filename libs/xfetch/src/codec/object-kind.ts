import { type ClassInfo, lineageOf, USE_TYPES } from './class-info.js';
import { type Leaf, LEAF_BY_NAME } from './leaves.js';
import { hasAddedProperties } from './lock.js';
import { Refusal } from './refusal.js';
import type { Custom, TypeRegistry } from './type-registry.js';

export type ObjectKind = ClassInfo | Custom | Leaf | { readonly kind: 'plain' | 'bare' | 'array' | 'map' | 'set' };

const ARRAY: ObjectKind = { kind: 'array' };
const MAP: ObjectKind = { kind: 'map' };
const SET: ObjectKind = { kind: 'set' };

/** Decides how an object is taken apart, for values and keys alike. Throws a Refusal if it cannot be. */
export function kindOf(value: object, registry: TypeRegistry): ObjectKind {
  const prototype = Object.getPrototypeOf(value) as object | null;
  if (prototype === Array.prototype && Array.isArray(value)) return ARRAY;
  const custom = registry.customFor(value, prototype);
  if (custom) return custom;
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

/** Whether an array is just its items. Own keys come in order: the indices, `length`, then whatever was added. */
export function isDense(array: readonly unknown[]): boolean {
  const keys = Reflect.ownKeys(array);
  return keys.length === array.length + 1 && keys[array.length] === 'length';
}

export function refuseSymbolKeys(value: object): void {
  if (Object.getOwnPropertySymbols(value).length > 0) throw new Refusal('an object with symbol keys', USE_TYPES);
}

/** A Set's values, or a Map's keys and values in turn. */
export function membersOf(collection: object, kind: 'map' | 'set'): unknown[] {
  if (kind === 'set') return [...(collection as Set<unknown>)];
  const members: unknown[] = [];
  for (const [key, value] of collection as Map<unknown, unknown>) members.push(key, value);
  return members;
}

export function encodeCustom(custom: Custom, value: object): unknown {
  try {
    return custom.encode(value);
  } catch {
    throw new Refusal(`a ${custom.name} whose \`encode\` threw an error`, 'Mend its entry in the `types` option');
  }
}
