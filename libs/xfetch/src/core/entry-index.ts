import { escapePart } from '../codec/cache-key.js';
import type { KeyWriter } from '../codec/canonical.js';
import { ArgumentShapes } from './argument-shapes.js';
import type { Index } from './call.js';
import type { Entry } from './entry.js';

const MOST_PARTS = 10;
/** V8 hashes a very long string by its length alone, which would make look-ups linear. */
const LONGEST_TEXT = 4096;

type Node = Map<unknown, unknown>;

/** Whether a Map tells `part` from every other value. It takes -0 for 0. */
function isSimple(part: unknown): boolean {
  if (typeof part === 'string') return part.length <= LONGEST_TEXT;
  return !isObject(part) && !Object.is(part, -0);
}

function isObject(part: unknown): part is object {
  return typeof part === 'object' && part !== null;
}

function step(node: Node, part: unknown): unknown {
  return Object.is(part, -0) ? undefined : node.get(part);
}

function descend(node: unknown, path: readonly unknown[]): Entry | undefined {
  for (let i = 0; i < path.length && node !== undefined; i++) node = step(node as Node, path[i]);
  return node as Entry | undefined;
}

/** Maps within maps, one level for each part. */
class Paths implements Index {
  private readonly byLength: Node[] = Array.from({ length: MOST_PARTS + 1 }, () => new Map());

  /** Any parts may be tried: those that are not simple were never stored. */
  get(path: readonly unknown[]): Entry | undefined {
    return path.length === 0 || path.length > MOST_PARTS ? undefined : descend(this.byLength[path.length], path);
  }

  /** As `get([first, ...rest])`. */
  getAfter(first: unknown, rest: readonly unknown[]): Entry | undefined {
    return rest.length >= MOST_PARTS ? undefined : descend(step(this.byLength[rest.length + 1], first), rest);
  }

  set(path: readonly unknown[], entry: Entry): void {
    let node = this.byLength[path.length];
    for (const part of path.slice(0, -1)) {
      if (!node.has(part)) node.set(part, new Map());
      node = node.get(part) as Node;
    }
    node.set(path.at(-1), entry);
  }

  delete(path: readonly unknown[], node = this.byLength[path.length], depth = 0): void {
    const inner = depth < path.length - 1 ? (node.get(path[depth]) as Node | undefined) : undefined;
    if (inner) this.delete(path, inner, depth + 1);
    if (!inner?.size) node.delete(path[depth]);
  }
}

/** Finds a source's entries by the parts of a call. Primitives and flat objects need not be turned into text. */
export class EntryIndex {
  private readonly singles = new Map<unknown, Entry>();
  private readonly paths = new Paths();
  private readonly texts = new Map<unknown, Entry>();
  private readonly shapes = new ArgumentShapes();

  constructor(private readonly writer: KeyWriter) {}

  /** Finds only by a simple part, for which it gives the same as `find([part])`. */
  findSimple(part: unknown): Entry | undefined {
    return step(this.singles, part) as Entry | undefined;
  }

  find(parts: readonly unknown[]): Entry | undefined {
    return (parts.length === 1 ? this.findSimple(parts[0]) : this.paths.get(parts)) ?? this.findComplex(parts);
  }

  /** As `find([first, ...rest])`, which would first have to build that array. */
  findAfter(first: unknown, rest: readonly unknown[]): Entry | undefined {
    return this.paths.getAfter(first, rest) ?? this.find([first, ...rest]);
  }

  /** Where `find` looks. The parts must be known to form a key. */
  placeOf(parts: readonly unknown[]): { index: Index; slot: unknown } {
    if (parts.length === 1 && isSimple(parts[0])) return { index: this.singles, slot: parts[0] };
    for (const part of parts) if (isObject(part) && this.isFlat(part)) this.shapes.learn(part);
    const path = this.pathOf(parts);
    return path ? { index: this.paths, slot: path } : { index: this.texts, slot: this.textOf(parts) };
  }

  private findComplex(parts: readonly unknown[]): Entry | undefined {
    const path = this.pathOf(parts);
    if (path === parts) return undefined;
    return path ? this.paths.get(path) : this.texts.get(this.textOf(parts));
  }

  /** The parts, with each object replaced by its shape and its values. `undefined` unless those are few and simple. */
  private pathOf(parts: readonly unknown[]): readonly unknown[] | undefined {
    if (parts.length === 0 || parts.length > MOST_PARTS) return undefined;
    if (parts.every(isSimple)) return parts;
    const path: unknown[] = [];
    for (const part of parts) {
      if (isSimple(part)) {
        path.push(part);
        continue;
      }
      const names = isObject(part) ? this.shapes.namesOf(part) : undefined;
      if (!names) return undefined;
      path.push(names);
      for (const name of names) {
        const value = (part as Record<string, unknown>)[name];
        if (!isSimple(value)) return undefined;
        path.push(value);
      }
    }
    return path.length <= MOST_PARTS ? path : undefined;
  }

  private isFlat(part: object): boolean {
    if (!this.writer.isRecord(part)) return false;
    const values = Object.values(part);
    return values.length < MOST_PARTS && values.every(isSimple);
  }

  private textOf(parts: readonly unknown[]): string {
    const text = this.writer.list(parts);
    return text.length <= LONGEST_TEXT ? text : `\0${escapePart(text)}`;
  }
}
