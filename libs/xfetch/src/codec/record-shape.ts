import { MAX_FAST_KEYS } from './heap-size.js';
import { ShapeCache } from './shape-cache.js';
import { copyPart, defineOwn, type Made, NO_SLOT, type Part, type Template } from './templates.js';

/** Makes a record of the parts from `at` on. Without `made` they are not templates, and are taken as they are. */
type Copier = (parts: readonly Part[], at: number, made: Made | undefined, slot: number) => object;

/** Compiling costs about as much as this many slow copies. */
export const COPIES_BEFORE_COMPILING = 200;
const MAX_COMPILED = 1024;

const shapes = new ShapeCache<RecordShape>();
const compiled = new Set<RecordShape>();
const prototypeNumbers = new WeakMap<object, number>();
let prototypesSeen = 0;
let copiersMade = 0;

function numberOf(prototype: object | null): number {
  if (prototype === null) return 0;
  let number = prototypeNumbers.get(prototype);
  if (number === undefined) prototypeNumbers.set(prototype, (number = ++prototypesSeen));
  return number;
}

/** A prototype and a list of keys, shared by all the held objects and tables that have them. */
export class RecordShape {
  /** How many of its records have been held. */
  held = 0;
  private copier: Copier | undefined = undefined;
  private copies = 0;
  /** False if assigning some key would meet a setter or a read-only property of the prototype. */
  private readonly assignable: boolean;

  private constructor(
    private readonly prototype: object | null,
    readonly keys: readonly string[],
  ) {
    this.assignable = keys.every((key) => prototype === null || !(key in prototype) || isWritable(prototype, key));
  }

  static of(prototype: object | null, keys: readonly string[]): RecordShape {
    const variant = numberOf(prototype);
    return shapes.get(keys, variant) ?? shapes.add(new RecordShape(prototype, keys), variant);
  }

  /** See `Copier`. */
  make(parts: readonly Part[], at: number, made: Made | undefined, slot: number): object {
    const { copier } = this;
    return copier === undefined ? this.copySlowly(parts, at, made, slot) : copier(parts, at, made, slot);
  }

  private copySlowly(parts: readonly Part[], at: number, made: Made | undefined, slot: number): object {
    if (++this.copies === COPIES_BEFORE_COMPILING) this.compile();
    const { keys, prototype } = this;
    const record = (prototype === Object.prototype ? {} : Object.create(prototype)) as Record<string, unknown>;
    if (slot !== NO_SLOT) made![slot] = record;
    for (let i = 0; i < keys.length; i++) {
      const value = made ? copyPart(parts[at + i], made) : parts[at + i];
      if (this.assignable) record[keys[i]] = value;
      else defineOwn(record, keys[i], value);
    }
    return record;
  }

  private compile(): void {
    if (!this.assignable || this.keys.length > MAX_FAST_KEYS) return;
    try {
      this.copier = generateCopier(this.prototype, this.keys);
    } catch {
      return; // The process forbids code generation, so the loop above stays.
    }
    compiled.add(this);
    if (compiled.size <= MAX_COMPILED) return;
    const [oldest] = compiled;
    compiled.delete(oldest);
    oldest.copier = undefined;
    oldest.copies = 0;
  }
}

function isWritable(prototype: object, key: string): boolean {
  const property = Object.getOwnPropertyDescriptor(prototype, key);
  return property ? property.writable === true : isWritable(Object.getPrototypeOf(prototype) as object, key);
}

/**
 * V8 specialises each place in the source to the shapes that it sees there, so a shared loop is several times slower
 * than code for one shape. The source is made from the number of keys alone; the keys themselves are arguments. The
 * serial number keeps V8 from reusing the code, and what it learnt, for another shape.
 */
function generateCopier(prototype: object | null, keys: readonly string[]): Copier {
  const positions = keys.map((_, i) => i);
  const assignments = positions.map(
    (i) => `part = parts[at + ${i}];
      this[key${i}] = typeof part === 'object' && part !== null && made ? part.copy(made, ${NO_SLOT}) : part;`,
  );
  const source = `'use strict'; // ${++copiersMade}
    const [${positions.map((i) => `key${i}`).join()}] = keys;
    const Copy = (0, function (parts, at, made, slot) {
      if (slot !== ${NO_SLOT}) made[slot] = this;
      let part;
      ${assignments.join('\n')}
    });
    Copy.prototype = prototype ?? Object.create(null);
    return prototype === null
      ? (parts, at, made, slot) => Object.setPrototypeOf(new Copy(parts, at, made, slot), null)
      : (parts, at, made, slot) => new Copy(parts, at, made, slot);`;
  // oxlint-disable-next-line typescript/no-implied-eval
  const factory = new Function('prototype', 'keys', source) as (...shape: unknown[]) => Copier;
  return factory(prototype, keys);
}

export class RecordTemplate implements Template {
  constructor(
    private readonly shape: RecordShape,
    private readonly parts: readonly Part[],
  ) {}

  copy(made: Made, slot: number): object {
    return this.shape.make(this.parts, 0, made, slot);
  }
}
