import { types } from 'node:util';
import { type ClassInfo, USE_TYPES } from './class-info.js';
import { CUSTOM_MARK, Fix } from './fix-up.js';
import type { KnownClasses } from './known-classes.js';
import { LEAVES } from './leaves.js';
import { encodeCustom, isDense, kindOf, membersOf, refuseSymbolKeys } from './object-kind.js';
import { MAX_DEPTH, Refusal, refusePrimitive } from './refusal.js';
import { ShapeCache } from './shape-cache.js';

type Key = string | number;

/** Where an object was first met. It gets a triple, and so a number, only once something needs one. */
interface Place {
  readonly owner: Place | undefined;
  readonly key: Key;
  readonly depth: number;
  triple: number | undefined;
}

// oxlint-disable-next-line no-control-regex
const NEEDS_ESCAPE = /["\\\0-\x1f\ud800-\udfff]/;
const layouts = new ShapeCache<{ keys: readonly string[]; labels: string[] }>();

function quote(text: string): string {
  return NEEDS_ESCAPE.test(text) ? JSON.stringify(text) : `"${text}"`;
}

/** Writes one value in the form that fix-up.ts describes. Throws a Refusal for whatever would not come back the same. */
export class Encoder {
  private readonly places = new Map<object, Place>();
  private readonly names: string[] = [];
  private fixUps = '';
  private triples = 0;

  constructor(private readonly classes: KnownClasses) {}

  document(value: unknown, depth = 0): string {
    const data = this.value(value, { owner: undefined, key: 0, depth, triple: 0 }, 0);
    return `[${data}${this.fixUps}]`;
  }

  private value(value: unknown, owner: Place, key: Key): string {
    switch (typeof value) {
      case 'string':
        return quote(value);
      case 'boolean':
        return value ? 'true' : 'false';
      case 'number':
        if (Number.isFinite(value) && !Object.is(value, -0)) return `${value}`;
        this.fix(owner, key, Fix.Number);
        return value === 0 ? '"-0"' : `"${value}"`;
      case 'bigint':
        this.fix(owner, key, Fix.BigInt);
        return `"${value.toString(16)}"`;
      case 'undefined':
        this.fix(owner, key, Fix.Undefined);
        return 'null';
      case 'object':
        return value === null ? 'null' : this.object(value, owner, key);
      default:
        throw refusePrimitive(value);
    }
  }

  private object(value: object, owner: Place, key: Key): string {
    const earlier = this.places.get(value);
    if (earlier) {
      this.fix(owner, key, -this.tripleOf(earlier));
      return 'null';
    }
    if (owner.depth >= MAX_DEPTH) throw Refusal.tooDeep();
    const place: Place = { owner, key, depth: owner.depth + 1, triple: undefined };
    this.places.set(value, place);

    const kind = kindOf(value, this.classes.registry);
    if (kind.kind !== 'custom' && types.isProxy(value)) throw new Refusal('a Proxy', USE_TYPES);
    switch (kind.kind) {
      case 'plain':
        return this.record(value, place);
      case 'bare':
        place.triple = this.fix(owner, key, Fix.NullPrototype);
        return this.record(value, place);
      case 'instance':
        place.triple = this.fix(owner, key, this.classFix(kind));
        return this.record(value, place);
      case 'array':
        if (isDense(value as unknown[])) return this.list(value, value as unknown[], place);
        place.triple = this.fix(owner, key, Fix.SparseArray);
        return this.record(value, place);
      case 'map':
      case 'set':
        place.triple = this.fix(owner, key, kind.kind === 'map' ? Fix.Map : Fix.Set);
        return this.list(value, membersOf(value, kind.kind), place, kind.kind);
      case 'leaf':
        place.triple = this.fix(owner, key, Fix.FirstLeaf + LEAVES.indexOf(kind));
        return JSON.stringify(kind.write(value));
      case 'custom':
        place.triple = this.fix(owner, key, this.nameFix(CUSTOM_MARK + kind.name));
        try {
          return new Encoder(this.classes).document(encodeCustom(kind, value), place.depth);
        } catch (error) {
          throw Refusal.from(error).through(value, '');
        }
    }
  }

  private record(record: object, place: Place): string {
    refuseSymbolKeys(record);
    const keys = Object.getOwnPropertyNames(record);
    const { labels } =
      layouts.get(keys) ?? layouts.add({ keys, labels: keys.map((key, i) => `${i ? ',' : ''}${quote(key)}:`) });
    let text = '{';
    let i = 0;
    try {
      for (; i < keys.length; i++) {
        const property = Object.getOwnPropertyDescriptor(record, keys[i])!;
        if (!('value' in property)) throw new Refusal('a getter or setter of the object itself', USE_TYPES);
        if (!property.enumerable && !(keys[i] === 'length' && Array.isArray(record))) {
          throw new Refusal('a non-enumerable property', USE_TYPES);
        }
        text += labels[i] + this.value(property.value, place, keys[i]);
      }
    } catch (error) {
      throw Refusal.from(error).under(record, keys[i]);
    }
    return `${text}}`;
  }

  private list(source: object, items: readonly unknown[], place: Place, collection?: 'map' | 'set'): string {
    let text = '[';
    let i = 0;
    try {
      for (; i < items.length; i++) text += (i ? ',' : '') + this.value(items[i], place, i);
    } catch (error) {
      throw collection ? Refusal.from(error).inside(source, collection, i) : Refusal.from(error).under(source, i);
    }
    return `${text}]`;
  }

  private classFix(info: ClassInfo): Key {
    if (this.classes.learn(info)) return this.nameFix(info.id);
    throw new Refusal(`an instance of one of two different classes named ${info.name}`, 'Rename one of them');
  }

  private nameFix(name: string): Key {
    const index = this.names.indexOf(name);
    if (index >= 0) return Fix.FirstName + index;
    this.names.push(name);
    return quote(name);
  }

  private fix(owner: Place, key: Key, fix: Key): number {
    const ownerTriple = this.tripleOf(owner);
    this.fixUps += `,${ownerTriple},${typeof key === 'string' ? quote(key) : key},${fix}`;
    return ++this.triples;
  }

  private tripleOf(place: Place): number {
    return (place.triple ??= this.fix(place.owner!, place.key, Fix.Open));
  }
}
