import { type Class, type ClassInfo, lineageOf } from './class-info.js';
import { CodecError } from './codec-error.js';
import { Refusal } from './refusal.js';

/** Tells the cache how to take an instance apart and rebuild it, for classes that are more than their properties. */
// oxlint-disable-next-line typescript/no-explicit-any -- one list holds many types, and no callback may be rejected
export interface CustomType<T = any, Data = any> {
  /** Matched exactly: a subclass needs an entry of its own. */
  type: Class<T> | { readonly prototype: T; readonly name: string };
  /** Stands for the class in stored entries and keys. Defaults to the class's own name. */
  name?: string;
  /** Returns any value that can be cached. Unequal instances must give unequal data. */
  encode: (value: T) => Data;
  /** Returns a new instance. It runs for every caller's copy. */
  decode: (data: Data) => T;
}

/** An entry of the `types` option: a class to know from boot, or a class with its own encoding. */
export type TypeOption = Class | CustomType;

export interface Custom extends Required<CustomType<unknown, unknown>> {
  readonly kind: 'custom';
}

/** The checked `types` option. */
export class TypeRegistry {
  private readonly byName = new Map<string, ClassInfo | Custom>();
  private readonly customs = new Map<unknown, Custom[]>();

  constructor(types: readonly TypeOption[]) {
    const list: unknown = types;
    if (!Array.isArray(list))
      throw new Error('types must be an array of classes and { type, encode, decode } entries.');
    const firstIndex = new Map<unknown, number>();
    for (const [index, option] of types.entries()) {
      const label = `types[${index}]`;
      const entry = typeof option === 'function' ? checkClass(option, label) : checkCustom(option, label);
      const type = typeof option === 'function' ? option : option.type;
      const sameType = firstIndex.get(type);
      if (sameType !== undefined && types[sameType] === option) continue;
      if (sameType !== undefined) throw new Error(`${label} lists the class of types[${sameType}] again. Keep one.`);
      if (firstIndex.has(entry.name)) {
        throw new Error(
          `${label} and types[${firstIndex.get(entry.name)}] are different classes, both named ${entry.name}. ` +
            'Rename one, or list it as { type, name, encode, decode }.',
        );
      }
      firstIndex.set(type, index).set(entry.name, index);
      this.byName.set(entry.name, entry);
      if (entry.kind === 'custom')
        this.customs.set(type.prototype, [...(this.customs.get(type.prototype) ?? []), entry]);
    }
  }

  named(name: string): ClassInfo | Custom | undefined {
    return this.byName.get(name);
  }

  /** The clones of decimal.js share one prototype, and differ in a `constructor` property of each instance. */
  customFor(value: object, prototype: object | null): Custom | undefined {
    if (this.customs.size === 0) return undefined;
    const candidates = this.customs.get(prototype);
    if (!candidates || !Object.hasOwn(value, 'constructor')) return candidates?.[0];
    return candidates.find(({ type }) => type === value.constructor);
  }
}

export function encodeCustom(custom: Custom, value: object): unknown {
  try {
    return custom.encode(value);
  } catch {
    throw new Refusal(`a ${custom.name} whose \`encode\` threw an error`, 'Mend its entry in the `types` option');
  }
}

export function decodeCustom(custom: Custom, data: unknown): unknown {
  try {
    return custom.decode(data);
  } catch {
    throw new CodecError(`The \`decode\` of ${custom.name} threw an error. Mend its entry in the \`types\` option.`);
  }
}

function prototypeOf(type: unknown, label: string): object {
  const prototype: unknown = typeof type === 'function' ? type.prototype : undefined;
  if (typeof prototype === 'object' && prototype !== null) return prototype;
  const hint = type === undefined ? ' It is undefined, which a circular import can cause.' : '';
  throw new Error(`${label} must be a class.${hint}`);
}

function checkClass(type: Class, label: string): ClassInfo {
  const lineage = lineageOf(prototypeOf(type, label));
  if (lineage.kind === 'instance') return lineage;
  const what = lineage.kind === 'opaque' ? lineage.what : 'a built-in';
  throw new Error(
    `${label} (${type.name}) cannot be rebuilt from its properties: each value is ${what}. ` +
      'Remove it, or list it as { type, encode, decode }.',
  );
}

function checkCustom(option: CustomType, label: string): Custom {
  if (typeof option !== 'object' || option === null) prototypeOf(option, label);
  const { type, encode, decode, name: givenName, ...rest } = option;
  const [unknownField] = Object.keys(rest);
  if (unknownField) throw new Error(`${label}.${unknownField} is unknown. Use type, name, encode and decode.`);
  const prototype = prototypeOf(type, `${label}.type`);
  if (lineageOf(prototype).kind === 'plain' || Array.isArray(prototype)) {
    throw new Error(`${label}.type cannot be Object or Array, which encoded data is made of.`);
  }
  if (typeof encode !== 'function') throw new Error(`${label}.encode must be a function from an instance to data.`);
  if (typeof decode !== 'function') throw new Error(`${label}.decode must be a function from data to an instance.`);
  const name: unknown = givenName ?? type.name;
  if (typeof name !== 'string' || name === '') {
    throw new Error(`${label}.name must be a non-empty string. A nameless class needs one.`);
  }
  return { kind: 'custom', type, name, encode: encode.bind(option), decode: decode.bind(option) };
}
