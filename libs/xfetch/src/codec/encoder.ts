import { type ClassInfo, USE_TYPES } from './class-info.js';
import { CUSTOM_MARK, Fix } from './fix-up.js';
import type { KnownClasses } from './known-classes.js';
import { LEAVES } from './leaves.js';
import { isDense, kindOf, membersOf, refuseSymbolKeys } from './object-kind.js';
import { type Collection, MAX_DEPTH, Refusal, refusePrimitive } from './refusal.js';
import { tableOf } from './table.js';
import { encodeCustom } from './type-registry.js';

type Key = string | number;

/** Where an object was first met. It gets a triple, and so a number, only once something needs one. */
interface Place {
  readonly owner: Place | undefined;
  readonly key: Key;
  readonly depth: number;
  triple: number | undefined;
}

/**
 * Turns one value into the document that fix-up.ts describes, ready for JSON.stringify. Whatever JSON can say as it
 * stands is only checked, not copied. Throws a Refusal for whatever would not come back the same.
 */
export class Encoder {
  private readonly places = new Map<object, Place>();
  private readonly names: string[] = [];
  private readonly output: unknown[] = [null];

  constructor(private readonly classes: KnownClasses) {}

  document(value: unknown, depth = 0): unknown[] {
    this.output[0] = this.value(value, { owner: undefined, key: 0, depth, triple: 0 }, 0);
    return this.output;
  }

  private value(value: unknown, owner: Place, key: Key): unknown {
    if (typeof value === 'string' || typeof value === 'boolean' || value === null) return value;
    if (typeof value === 'object') return this.object(value, owner, key);
    if (typeof value === 'number') {
      if (Number.isFinite(value) && !Object.is(value, -0)) return value;
      this.fix(owner, key, Fix.Number);
      return value === 0 ? '-0' : `${value}`;
    }
    if (typeof value === 'bigint') {
      this.fix(owner, key, Fix.BigInt);
      return value.toString(16);
    }
    if (value !== undefined) throw refusePrimitive(value);
    this.fix(owner, key, Fix.Undefined);
    return null;
  }

  private object(value: object, owner: Place, key: Key): unknown {
    const earlier = this.places.get(value);
    if (earlier) {
      this.fix(owner, key, -this.tripleOf(earlier));
      return null;
    }
    if (owner.depth >= MAX_DEPTH) throw Refusal.tooDeep();
    const place: Place = { owner, key, depth: owner.depth + 1, triple: undefined };
    this.places.set(value, place);

    const kind = kindOf(value, this.classes.registry);
    switch (kind.kind) {
      case 'plain':
        return this.record(value, place);
      case 'bare':
        place.triple = this.fix(owner, key, Fix.NullPrototype);
        return this.record(value, place);
      case 'instance':
        place.triple = this.fix(owner, key, this.classFix(kind));
        return 'toJSON' in value ? { ...this.record(value, place) } : this.record(value, place);
      case 'array':
        if (isDense(value as unknown[])) return this.array(value as unknown[], place);
        place.triple = this.fix(owner, key, Fix.SparseArray);
        return { ...this.record(value, place), length: (value as unknown[]).length };
      case 'map':
      case 'set':
        place.triple = this.fix(owner, key, kind.kind === 'map' ? Fix.Map : Fix.Set);
        return this.list(value, membersOf(value, kind.kind), place, kind.kind);
      case 'leaf':
        place.triple = this.fix(owner, key, Fix.FirstLeaf + LEAVES.indexOf(kind));
        return kind.write(value);
      case 'custom':
        place.triple = this.fix(owner, key, this.nameFix(CUSTOM_MARK + kind.name));
        try {
          return new Encoder(this.classes).document(encodeCustom(kind, value), place.depth);
        } catch (error) {
          throw Refusal.from(error).through(value, '');
        }
    }
  }

  private record(record: object, place: Place): object {
    refuseSymbolKeys(record);
    let copy: Record<string, unknown> | undefined;
    let key = '';
    try {
      for (key of Object.getOwnPropertyNames(record)) {
        if (key === 'length' && Array.isArray(record)) continue;
        const property = Object.getOwnPropertyDescriptor(record, key)!;
        if (property.writable === undefined) throw new Refusal('a getter or setter of the object itself', USE_TYPES);
        if (!property.enumerable) throw new Refusal('a non-enumerable property', USE_TYPES);
        const data = this.value(property.value, place, key);
        if (data !== property.value) (copy ??= { ...record })[key] = data;
      }
    } catch (error) {
      throw Refusal.from(error).under(record, key);
    }
    return copy ?? record;
  }

  private array(array: unknown[], place: Place): readonly unknown[] {
    const items = this.list(array, array, place);
    const table = tableOf(items);
    if (!table) return items;
    // The rows may have opened the array already, and its triple has to stay ahead of theirs.
    this.output[3 * this.tripleOf(place)] = Fix.Table;
    return table;
  }

  private list(source: object, items: readonly unknown[], place: Place, collection?: Collection): readonly unknown[] {
    let copy: unknown[] | undefined;
    let i = 0;
    try {
      for (; i < items.length; i++) {
        const data = this.value(items[i], place, i);
        if (data !== items[i]) (copy ??= [...items])[i] = data;
      }
    } catch (error) {
      throw Refusal.from(error).at(source, i, collection);
    }
    return copy ?? items;
  }

  private classFix(info: ClassInfo): Key {
    if (this.classes.learn(info)) return this.nameFix(info.id);
    throw Refusal.namesake(info.name);
  }

  private nameFix(name: string): Key {
    const index = this.names.indexOf(name);
    if (index >= 0) return Fix.FirstName + index;
    this.names.push(name);
    return name;
  }

  /** Adds a triple and returns its number. */
  private fix(owner: Place, key: Key, fix: Key): number {
    return (this.output.push(this.tripleOf(owner), key, fix) - 1) / 3;
  }

  private tripleOf(place: Place): number {
    return (place.triple ??= this.fix(place.owner!, place.key, Fix.Open));
  }
}
