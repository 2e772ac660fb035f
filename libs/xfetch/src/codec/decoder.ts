import type { ClassInfo } from './class-info.js';
import { CodecError, malformed } from './codec-error.js';
import { CUSTOM_MARK, Fix } from './fix-up.js';
import type { KnownClasses } from './known-classes.js';
import { DATE, expectString, LEAVES } from './leaves.js';
import { isRecord } from './object-kind.js';
import { looksLikeName, MAX_DEPTH } from './refusal.js';
import { rowsOf } from './table.js';
import { defineOwn, sparseArray } from './templates.js';
import type { Custom } from './type-registry.js';

type Container = Record<string | number, unknown>;

/**
 * Applies the triples of one parsed document (see fix-up.ts). Throws anything if it is malformed.
 *
 * Each triple takes its data out of an own property, and the results go in only after the last one. So a triple can
 * reach nothing but the parsed data, and each piece only once: no prototype is touched, and no work is repeated.
 */
export class Decoder {
  /** The objects that the value refers to more than once. */
  linked: Set<unknown> | undefined;
  /** The arrays that have holes or named properties. */
  sparse: Set<unknown> | undefined;
  /** False if the value holds something that freezing cannot protect. */
  lockable = true;
  private readonly names: (ClassInfo | Custom)[] = [];

  constructor(
    private readonly classes: KnownClasses,
    private readonly reviveCustom: (custom: Custom, document: unknown, depth: number) => unknown,
    private readonly depth: number,
    private readonly willFreeze: boolean,
  ) {}

  read(document: unknown): unknown {
    if (!Array.isArray(document) || document.length % 3 !== 1 || this.depth > MAX_DEPTH) throw malformed();
    if (document.length === 1) return document[0];

    const box: unknown[] = [document[0]];
    const sources: unknown[] = [box];
    const results: unknown[] = [undefined];
    for (let i = 1; i < document.length; i += 3) {
      const owner = item(sources, document[i]) as Container;
      const key = document[i + 1] as string | number;
      if (typeof owner !== 'object' || typeof key !== (Array.isArray(owner) ? 'number' : 'string')) throw malformed();
      if (!Object.hasOwn(owner, key)) throw malformed();
      const fix: unknown = document[i + 2];
      const data = fix === Fix.Table ? rowsOf(owner[key]) : owner[key];
      if (data === undefined) throw malformed();
      owner[key] = undefined;
      const named = this.named(fix);
      results.push(named ? this.instance(named, data) : this.builtIn(fix as number, data, results));
      sources.push(named?.kind === 'custom' ? undefined : data);
    }
    for (let i = 1, triple = 1; i < document.length; i += 3, triple++) {
      (sources[document[i] as number] as Container)[document[i + 1] as string] = results[triple];
    }
    for (let i = 3, triple = 1; i < document.length; i += 3, triple++) {
      fill(document[i], results[triple], sources[triple]);
    }
    return box[0];
  }

  private named(fix: unknown): ClassInfo | Custom | undefined {
    if (typeof fix === 'number') return fix < Fix.FirstName ? undefined : item(this.names, fix - Fix.FirstName);
    const id = expectString(fix);
    const isCustom = id.startsWith(CUSTOM_MARK);
    const found = isCustom ? this.classes.registry.named(id.slice(1)) : this.classes.find(id);
    if (!found || (found.kind === 'custom') !== isCustom) {
      const name = isCustom ? id.slice(1) : id.split('~', 1)[0];
      throw new CodecError(
        `The stored value holds an instance of ${looksLikeName(name) ? name : 'a class'} that this process does ` +
          'not know yet. List the class in the `types` option to know it from boot.',
      );
    }
    this.names.push(found);
    return found;
  }

  private instance(type: ClassInfo | Custom, data: unknown): unknown {
    if (type.kind === 'instance') return this.withPrototype(expectRecord(data), type.prototype);
    this.lockable = false;
    return this.reviveCustom(type, data, this.depth + 1);
  }

  /** Swapping a prototype is quickest, but V8 gives each such object a hidden class of its own once it is frozen. */
  private withPrototype(record: object, prototype: object | null): unknown {
    return this.willFreeze ? Object.create(prototype) : Object.setPrototypeOf(record, prototype);
  }

  private builtIn(fix: number, data: unknown, results: unknown[]): unknown {
    switch (fix) {
      case Fix.Open:
      case Fix.Table:
        return data;
      case Fix.Undefined:
        return undefined;
      case Fix.Number:
        return Number(expectString(data));
      case Fix.BigInt: {
        const digits = expectString(data);
        return digits.startsWith('-') ? -BigInt(`0x${digits.slice(1)}`) : BigInt(`0x${digits}`);
      }
      case Fix.NullPrototype:
        return this.withPrototype(expectRecord(data), null);
      case Fix.SparseArray: {
        expectRecord(data);
        const array = sparseArray();
        (this.sparse ??= new Set()).add(array);
        return array;
      }
      case Fix.Map:
      case Fix.Set:
        if (!Array.isArray(data)) throw malformed();
        return fix === Fix.Map ? new Map() : new Set();
    }
    if (fix < 0) {
      const target = item(results, -fix);
      (this.linked ??= new Set()).add(target);
      return target;
    }
    const leaf = item(LEAVES, fix - Fix.FirstLeaf);
    if (leaf !== DATE) this.lockable = false;
    return leaf.read(data);
  }
}

/** Containers that JSON cannot make start empty, so that their members can refer to them, and are filled last. */
function fill(fix: unknown, target: unknown, source: unknown): void {
  if (fix === Fix.Set) {
    for (const member of source as unknown[]) (target as Set<unknown>).add(member);
  } else if (fix === Fix.Map) {
    const members = source as unknown[];
    for (let i = 0; i < members.length; i += 2) (target as Map<unknown, unknown>).set(members[i], members[i + 1]);
  } else if (fix === Fix.SparseArray) {
    const { length, ...properties } = source as Container;
    if (typeof length !== 'number') throw malformed();
    for (const [key, value] of Object.entries(properties)) defineOwn(target as object, key, value);
    (target as unknown[]).length = length;
  } else if (source && target !== source && isPrototypeFix(fix)) {
    for (const [key, value] of Object.entries(source)) defineOwn(target as object, key, value);
  }
}

function isPrototypeFix(fix: unknown): boolean {
  return typeof fix !== 'number' || fix >= Fix.FirstName || fix === Fix.NullPrototype;
}

function item<T>(list: readonly T[], index: unknown): T {
  if (!Number.isInteger(index) || (index as number) < 0 || (index as number) >= list.length) throw malformed();
  return list[index as number];
}

function expectRecord(data: unknown): object {
  if (!isRecord(data)) throw malformed();
  return data;
}
