import { LRUCache } from 'lru-cache';
import { keyListBytes } from './heap-size.js';

/** Wider objects are taken for dictionaries, whose key lists do not recur. */
const MAX_KEYS = 1024;

const MAX_BYTES = 2 ** 21;

interface Keyed {
  readonly keys: readonly string[];
}

/** Remembers something for each list of property names, within a fixed amount of memory. */
export class ShapeCache<Shape extends Keyed> {
  private readonly shapes = new LRUCache<number, Shape>({
    max: 4096,
    maxSize: MAX_BYTES,
    sizeCalculation: ({ keys }) => keyListBytes(keys),
  });
  private last: Shape | undefined;
  private lastVariant = 0;

  /** `variant` is a small integer that keeps apart shapes with the same keys. */
  get(keys: readonly string[], variant = 0): Shape | undefined {
    if (this.last && this.lastVariant === variant && sameKeys(this.last.keys, keys)) return this.last;
    if (keys.length > MAX_KEYS) return undefined;
    const shape = this.shapes.get(hash(keys, variant));
    if (!shape || !sameKeys(shape.keys, keys)) return undefined;
    this.lastVariant = variant;
    return (this.last = shape);
  }

  add(shape: Shape, variant = 0): Shape {
    if (shape.keys.length <= MAX_KEYS) this.shapes.set(hash(shape.keys, variant), shape);
    return shape;
  }
}

export function sameKeys(left: readonly string[], right: readonly string[]): boolean {
  if (left.length !== right.length) return false;
  for (let i = 0; i < left.length; i++) if (left[i] !== right[i]) return false;
  return true;
}

/** Equal keys with unequal variants never collide, so comparing the keys is enough to confirm a match. */
function hash(keys: readonly string[], variant: number): number {
  let sum = 0;
  for (const key of keys) {
    for (let i = 0; i < key.length; i++) sum = Math.imul(sum ^ key.charCodeAt(i), 0x01000193);
    sum = (sum + 1) | 0;
  }
  return sum ^ variant;
}
