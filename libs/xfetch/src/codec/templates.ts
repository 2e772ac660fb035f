import type { Leaf } from './leaves.js';
import { lock } from './lock.js';

/** The objects made so far in one copy, by slot, for those that are referred to more than once. */
export type Made = unknown[];

export const NO_SLOT = -1;

/** A recipe for one object of a held value. No caller ever sees a template, so none can change it. */
export interface Template {
  /** A container given a slot puts itself there before it copies its members, which may refer back to it. */
  copy(made: Made, slot: number): unknown;
}

/** A primitive stands for itself. */
export type Part = Template | string | number | bigint | boolean | null | undefined;

export function isTemplate(part: Part): part is Template {
  return typeof part === 'object' && part !== null;
}

export function copyPart(part: Part, made: Made): unknown {
  return typeof part === 'object' && part !== null ? part.copy(made, NO_SLOT) : part;
}

/** Unlike an assignment, it runs no setter, not even that of `__proto__`. */
export function defineOwn(target: object, key: string, value: unknown): void {
  Object.defineProperty(target, key, { value, writable: true, enumerable: true, configurable: true });
}

/** At the greatest length V8 keeps an array as a hash table, so holes take no memory. Set the real length last. */
export function sparseArray(): unknown[] {
  const array: unknown[] = [];
  array.length = 2 ** 32 - 1;
  return array;
}

export class SharedTemplate implements Template {
  constructor(readonly value: unknown) {}

  copy(): unknown {
    return this.value;
  }
}

export class DateTemplate implements Template {
  constructor(private readonly time: number) {}

  copy(): Date {
    return new Date(this.time);
  }
}

export class LeafTemplate implements Template {
  constructor(
    private readonly leaf: Leaf,
    private readonly original: object,
  ) {}

  copy(): object {
    return this.leaf.copy(this.original);
  }
}

export class PrimitivesTemplate implements Template {
  constructor(private readonly items: readonly unknown[]) {}

  copy(): unknown[] {
    const { items } = this;
    // A literal is allocated inline, in a fraction of the time that a call to slice takes.
    switch (items.length) {
      case 0:
        return [];
      case 1:
        return [items[0]];
      case 2:
        return [items[0], items[1]];
      case 3:
        return [items[0], items[1], items[2]];
      case 4:
        return [items[0], items[1], items[2], items[3]];
      default:
        return items.slice();
    }
  }
}

export class ListTemplate implements Template {
  constructor(private readonly parts: readonly Part[]) {}

  copy(made: Made, slot: number): unknown[] {
    const { parts } = this;
    const list: unknown[] = parts.slice();
    if (slot !== NO_SLOT) made[slot] = list;
    for (let i = 0; i < parts.length; i++) {
      const part = parts[i];
      if (typeof part === 'object' && part !== null) list[i] = part.copy(made, NO_SLOT);
    }
    return list;
  }
}

export class SparseArrayTemplate implements Template {
  constructor(
    private readonly length: number,
    private readonly keys: readonly string[],
    private readonly parts: readonly Part[],
  ) {}

  copy(made: Made, slot: number): unknown[] {
    const array = sparseArray();
    if (slot !== NO_SLOT) made[slot] = array;
    this.keys.forEach((key, i) => defineOwn(array, key, copyPart(this.parts[i], made)));
    array.length = this.length;
    return array;
  }
}

export class MapTemplate implements Template {
  constructor(private readonly parts: readonly Part[]) {}

  copy(made: Made, slot: number): Map<unknown, unknown> {
    const { parts } = this;
    const map = new Map<unknown, unknown>();
    if (slot !== NO_SLOT) made[slot] = map;
    for (let i = 0; i < parts.length; i += 2) map.set(copyPart(parts[i], made), copyPart(parts[i + 1], made));
    return map;
  }
}

export class SetTemplate implements Template {
  constructor(private readonly parts: readonly Part[]) {}

  copy(made: Made, slot: number): Set<unknown> {
    const set = new Set<unknown>();
    if (slot !== NO_SLOT) made[slot] = set;
    for (const part of this.parts) set.add(copyPart(part, made));
    return set;
  }
}

/** Stands at every reference to one object: the first to be reached makes it. */
export class LinkTemplate implements Template {
  target: Part;

  constructor(private readonly slot: number) {}

  copy(made: Made): unknown {
    return (made[this.slot] ??= (this.target as Template).copy(made, this.slot));
  }
}

/** A container of a `readonly` value that is copied all the same, for the sake of something inside it. */
export class LockedTemplate implements Template {
  constructor(private readonly container: Template) {}

  copy(made: Made, slot: number): unknown {
    return lock(this.container.copy(made, slot));
  }
}
