import { createHash } from 'node:crypto';

export type Class<T = unknown> = abstract new (...args: never[]) => T;

/** A class whose instances are wholly described by their prototype and their own properties. */
export interface ClassInfo {
  readonly kind: 'instance';
  readonly prototype: object;
  readonly name: string;
  /** The name and a digest of the declared members, so that a pod does not mistake it for a namesake that it knows. */
  readonly id: string;
}

/** What a prototype says about its objects. */
export type Lineage =
  | ClassInfo
  | { readonly kind: 'plain' | 'bare' }
  | { readonly kind: 'built-in'; readonly name: string }
  | { readonly kind: 'opaque'; readonly what: string; readonly fix: string };

export const USE_TYPES = 'Convert it to plain data, or list { type, encode, decode } for it in the `types` option';

const PLAIN: Lineage = { kind: 'plain' };
const BARE: Lineage = { kind: 'bare' };
const lineages = new WeakMap<object, Lineage>([
  [Buffer.prototype as object, { kind: 'built-in', name: 'Buffer' }],
  [URL.prototype, { kind: 'built-in', name: 'URL' }],
]);

/** Built-ins are recognised by name and native source, as a value may come from another realm. */
export function lineageOf(prototype: object | null): Lineage {
  if (prototype === Object.prototype) return PLAIN;
  if (prototype === null) return BARE;
  let lineage = lineages.get(prototype);
  if (!lineage) lineages.set(prototype, (lineage = trace(prototype)));
  return lineage;
}

function trace(prototype: object): Lineage {
  const parent = lineageOf(Object.getPrototypeOf(prototype) as object | null);
  // Query string parsers make their dictionaries from an empty stand-in for the null prototype.
  if (parent === BARE && Reflect.ownKeys(prototype).length === 0) return BARE;
  if ('$isMongooseDocumentPrototype' in prototype) return opaque('a Mongoose document', 'Use lean() or toObject()');
  if ('then' in prototype) return opaque('a promise', 'Await it first');
  if ('pipe' in prototype && 'on' in prototype) return opaque('a stream', 'Read it into a Buffer first');

  const type: unknown = Object.getOwnPropertyDescriptor(prototype, 'constructor')?.value;
  if (typeof type !== 'function' || type.prototype !== prototype) {
    return opaque('an object whose prototype belongs to no class');
  }
  const name: unknown = type.name;
  if (typeof name !== 'string' || name === '') return opaque('an instance of a nameless class', 'Name the class');
  const source = sourceOf(type);
  if (/\{\s*\[native code\]\s*\}$/.test(source)) return name === 'Object' ? PLAIN : { kind: 'built-in', name };
  // The fake timers of jest, vitest and sinon replace Date with a subclass.
  if (parent.kind === 'built-in' && parent.name === 'Date' && 'isFake' in type) return parent;
  if (parent.kind === 'built-in') return opaque(`an instance of ${name}, which extends the built-in ${parent.name}`);
  if (parent.kind === 'opaque') return opaque(`an instance of ${name}, and so ${parent.what}`, parent.fix);
  if (hidesState(source + methodSources(prototype))) return opaque(`an instance of ${name}, which has #private state`);

  // Only what every build of one class agrees on: bundlers rewrite the bodies of methods.
  const members = [...Object.getOwnPropertyNames(prototype), ...(source.match(/(?<=^[ \t]*)[\w$]+(?=;$)/gm) ?? [])];
  const outline = `${parent.kind === 'instance' ? parent.id : ''} ${members.sort().join()}`;
  const digest = createHash('sha256').update(outline).digest('base64url').slice(0, 6);
  return { kind: 'instance', prototype, name, id: `${name}~${digest}` };
}

function opaque(what: string, fix = USE_TYPES): Lineage {
  return { kind: 'opaque', what, fix };
}

function sourceOf(member: unknown): string {
  return typeof member === 'function' ? Function.prototype.toString.call(member) : '';
}

/** For classes compiled to plain functions, whose own source leaves the methods out. */
function methodSources(prototype: object): string {
  const members = Object.values(Object.getOwnPropertyDescriptors(prototype)) as { value?: unknown; get?: unknown }[];
  return members.map((member) => sourceOf(member.value ?? member.get)).join('\n');
}

/**
 * No reflection shows private state, so the source is searched for it: a `#name` that is both declared and used, a
 * compiler's helper for one, or a WeakMap keyed by `this`. Comments and strings are searched too, since a false alarm
 * costs only an uncached value.
 */
function hidesState(source: string): boolean {
  if (/class_?private_?(field|method)|__private(Get|Add)|\.(get|has)\(this\)|#[\w$]+ in /i.test(source)) return true;
  const declared = new Set(source.match(/(?<!\.)#[\p{ID_Continue}$]+/gu));
  return source.match(/(?<=\.)#[\p{ID_Continue}$]+/gu)?.some((name) => declared.has(name)) ?? false;
}
