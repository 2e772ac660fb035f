import { types } from 'node:util';
import { sameKeys } from '../codec/shape-cache.js';

const MOST_SHAPES = 32;

/** A class with a list of property names. */
interface Shape {
  readonly prototype: unknown;
  readonly names: readonly string[];
  /** One array for all the orders of these names, so its identity can stand for the shape. */
  readonly sorted: readonly string[];
}

/** The first few shapes of object that one source is called with. An object of a known shape is just its values. */
export class ArgumentShapes {
  private readonly shapes: Shape[] = [];

  /** The sorted names of an object's properties, if its shape is known. */
  namesOf(record: object): readonly string[] | undefined {
    if (types.isProxy(record)) return undefined;
    const prototype: unknown = Object.getPrototypeOf(record);
    let names: string[] | undefined;
    for (const shape of this.shapes) {
      if (shape.prototype !== prototype || !sameKeys(shape.names, (names ??= Object.getOwnPropertyNames(record))))
        continue;
      return Object.getOwnPropertySymbols(record).length === 0 ? shape.sorted : undefined;
    }
    return undefined;
  }

  /** Only for an object whose key is its class and its own properties. */
  learn(record: object): void {
    if (this.shapes.length === MOST_SHAPES || this.namesOf(record)) return;
    const prototype: unknown = Object.getPrototypeOf(record);
    const names = Object.getOwnPropertyNames(record);
    const sorted = names.toSorted();
    const twin = this.shapes.find((shape) => shape.prototype === prototype && sameKeys(shape.sorted, sorted));
    this.shapes.push({ prototype, names, sorted: twin?.sorted ?? sorted });
  }
}
