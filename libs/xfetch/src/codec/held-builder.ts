import { lineageOf } from './class-info.js';
import { malformed } from './codec-error.js';
import type { Decoder } from './decoder.js';
import {
  arrayBytes,
  collectionBytes,
  dictionaryBytes,
  hiddenClassBytes,
  keyListBytes,
  MAX_FAST_KEYS,
  MAX_INTERNED_LENGTH,
  numberBytes,
  objectBytes,
  stringBytes,
} from './heap-size.js';
import { CustomTemplate, type Held, HeldValue } from './held.js';
import { DATE, LEAF_BY_NAME } from './leaves.js';
import { lock } from './lock.js';
import { membersOf } from './object-kind.js';
import { COPIES_BEFORE_COMPILING, RecordShape, RecordTemplate } from './record-shape.js';
import { MAX_DEPTH } from './refusal.js';
import {
  DateTemplate,
  isTemplate,
  LeafTemplate,
  LinkTemplate,
  ListTemplate,
  LockedTemplate,
  MapTemplate,
  type Part,
  PrimitivesTemplate,
  SetTemplate,
  SharedTemplate,
  SparseArrayTemplate,
  type Template,
} from './templates.js';

const DATE_LOCK_BYTES = 160;
const COLLECTION_LOCK_BYTES = 40;
/** Among this many, looking for repeats is not worth its time. */
const FEW_STRINGS = 8;

/** Turns a value fresh from a Decoder, which it takes over, into a Held, and adds up the memory that stays in use. */
export class HeldBuilder {
  private bytes = objectBytes(5);
  private links: Map<object, Template> | undefined;
  private shortStringCount = 0;
  private shortStrings: Set<string> | undefined;
  /** Whether a container with nothing to copy inside it is locked and shared. */
  private readonly sharing: boolean;

  constructor(
    private readonly readonly: boolean,
    private readonly decoded: Pick<Decoder, 'linked' | 'sparse' | 'lockable'>,
  ) {
    // Through a cycle, a shared object could lead to a copied one.
    this.sharing = readonly && (decoded.lockable || !decoded.linked);
  }

  build(value: unknown, depth: number): Held {
    const root = this.part(value, depth);
    if (!isTemplate(root) || root instanceof SharedTemplate) return new HeldValue(value, undefined, 0, this.bytes);
    return new HeldValue(undefined, root, this.links?.size ?? 0, this.bytes);
  }

  private part(value: unknown, depth: number): Part {
    if (typeof value === 'object' && value !== null) {
      return this.decoded.linked?.has(value) ? this.link(value, depth) : this.template(value, depth);
    }
    if (typeof value === 'string') this.countString(value);
    else if (typeof value === 'number' || typeof value === 'bigint') this.bytes += numberBytes(value);
    return value as Part;
  }

  private countString(text: string): void {
    if (text.length <= MAX_INTERNED_LENGTH && ++this.shortStringCount > FEW_STRINGS) {
      if (this.shortStrings?.has(text)) return;
      (this.shortStrings ??= new Set()).add(text);
    }
    this.bytes += stringBytes(text);
  }

  private link(value: object, depth: number): Template {
    this.links ??= new Map();
    let link = this.links.get(value);
    if (link) return link;
    link = this.sharing ? new SharedTemplate(value) : this.kept(new LinkTemplate(this.links.size), 2);
    this.links.set(value, link);
    const target = this.template(value, depth);
    if (link instanceof LinkTemplate) link.target = target;
    return link;
  }

  private template(value: object, depth: number): Template {
    if (depth >= MAX_DEPTH) throw malformed();
    if (Array.isArray(value)) return this.array(value, depth + 1);
    const prototype = Object.getPrototypeOf(value) as object | null;
    if (prototype === Object.prototype) return this.record(value, prototype, depth + 1);
    if (value instanceof Date) {
      if (this.readonly) return this.share(value, DATE.bytes(value) + DATE_LOCK_BYTES);
      return this.kept(new DateTemplate(value.getTime()), 1, numberBytes(value.getTime()));
    }
    if (value instanceof CustomTemplate) return this.kept(value, 2, value.data.bytes);
    const lineage = lineageOf(prototype);
    if (lineage.kind !== 'built-in') return this.record(value, prototype, depth + 1);
    const leaf = LEAF_BY_NAME.get(lineage.name);
    if (leaf) return this.kept(new LeafTemplate(leaf, value), 2, leaf.bytes(value));
    return this.collection(value as Map<unknown, unknown> | Set<unknown>, depth + 1);
  }

  private record(record: object, prototype: object | null, depth: number): Template {
    const keys = Object.keys(record);
    const shape = RecordShape.of(prototype, keys);
    const earlier = shape.held++;
    const known = earlier > 0;
    const parts = this.parts(Object.values(record), depth);
    // A shape is charged to the value that brings it in, which is exact for those that never recur.
    const shapeBytes = known ? 0 : keyListBytes(keys) + objectBytes(5);
    if (!this.canShare(parts)) {
      return this.container(new RecordTemplate(shape, parts), 2, arrayBytes(parts.length) + shapeBytes);
    }
    const keyBytes = known ? 0 : keyListBytes(keys) - arrayBytes(keys.length);
    if (keys.length > MAX_FAST_KEYS) return this.share(record, dictionaryBytes(keys.length) + keyBytes);
    // Until a shape is frequent, V8 may give each of its records a hidden class or a hash table of its own.
    const ownBytes = known ? dictionaryBytes(keys.length) : hiddenClassBytes(keys.length);
    const classBytes = earlier < COPIES_BEFORE_COMPILING ? ownBytes : 0;
    return this.share(record, objectBytes(keys.length || 4) + keyBytes + classBytes);
  }

  private array(array: unknown[], depth: number): Template {
    if (this.decoded.sparse?.has(array)) {
      const keys = Object.keys(array);
      const parts = this.parts(Object.values(array), depth);
      if (this.canShare(parts)) return this.share(array, dictionaryBytes(keys.length));
      const bytes = keyListBytes(keys) + arrayBytes(parts.length);
      return this.container(new SparseArrayTemplate(array.length, keys, parts), 3, bytes);
    }
    const bytes = arrayBytes(array.length);
    // V8 keeps the members of an array of numbers unboxed, until it is frozen.
    if (!this.readonly && array.every((item) => typeof item === 'number')) {
      return this.container(new PrimitivesTemplate(array), 1, bytes);
    }
    const parts = this.parts(array.slice(), depth);
    if (this.canShare(parts)) return this.share(array, bytes);
    return this.container(parts.some(isTemplate) ? new ListTemplate(parts) : new PrimitivesTemplate(parts), 1, bytes);
  }

  private collection(collection: Map<unknown, unknown> | Set<unknown>, depth: number): Template {
    const isMap = collection instanceof Map;
    const parts = this.parts(membersOf(collection, isMap ? 'map' : 'set').slice(), depth);
    if (this.canShare(parts)) {
      return this.share(collection, collectionBytes(collection.size, isMap ? 2 : 1) + COLLECTION_LOCK_BYTES);
    }
    return this.container(isMap ? new MapTemplate(parts) : new SetTemplate(parts), 1, arrayBytes(parts.length));
  }

  /** Replaces the values in place. */
  private parts(values: unknown[], depth: number): Part[] {
    for (let i = 0; i < values.length; i++) values[i] = this.part(values[i], depth);
    return values as Part[];
  }

  private canShare(parts: readonly Part[]): boolean {
    return this.sharing && parts.every((part) => !isTemplate(part) || part instanceof SharedTemplate);
  }

  private share(value: object, bytes: number): Template {
    this.bytes += bytes;
    return new SharedTemplate(lock(value));
  }

  private container(template: Template, fields: number, bytes: number): Template {
    this.kept(template, fields, bytes);
    return this.readonly ? this.kept(new LockedTemplate(template), 1) : template;
  }

  private kept(template: Template, fields: number, bytes = 0): Template {
    this.bytes += objectBytes(fields) + bytes;
    return template;
  }
}
