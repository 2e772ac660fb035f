import { escapePart } from '../codec/cache-key.js';
import type { KeyWriter } from '../codec/canonical.js';
import type { Index } from './call.js';
import type { Entry } from './entry.js';

const MOST_PARTS = 5;
/** V8 hashes a very long string by its length alone, which would make look-ups linear. */
const LONGEST_TEXT = 4096;

type Node = Map<unknown, unknown>;

/** Whether a Map tells `part` from every other value. It takes -0 for 0. */
function isSimple(part: unknown): boolean {
  if (typeof part === 'string') return part.length <= LONGEST_TEXT;
  if (typeof part === 'number') return part !== 0 || 1 / part > 0;
  return typeof part !== 'object' || part === null;
}

function isPath(parts: readonly unknown[]): boolean {
  for (let i = 0; i < parts.length; i++) if (!isSimple(parts[i])) return false;
  return parts.length > 0 && parts.length <= MOST_PARTS;
}

/** Maps within maps, one level for each part. */
class Paths implements Index {
  private readonly byLength: Node[] = Array.from({ length: MOST_PARTS + 1 }, () => new Map());

  get(path: readonly unknown[]): Entry | undefined {
    let node: unknown = this.byLength[path.length];
    for (let i = 0; i < path.length && node !== undefined; i++) node = (node as Node).get(path[i]);
    return node as Entry | undefined;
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

/** Finds a source's entries by the parts of a call. Only parts that are objects have to be turned into text. */
export class EntryIndex {
  private readonly singles = new Map<unknown, Entry>();
  private readonly paths = new Paths();
  private readonly texts = new Map<unknown, Entry>();

  constructor(private readonly writer: KeyWriter) {}

  findOne(part: unknown): Entry | undefined {
    return isSimple(part) ? this.singles.get(part) : this.texts.get(this.textOf([part]));
  }

  find(parts: readonly unknown[]): Entry | undefined {
    if (parts.length === 1) return this.findOne(parts[0]);
    return isPath(parts) ? this.paths.get(parts) : this.texts.get(this.textOf(parts));
  }

  /** Where `find` looks. */
  placeOf(parts: readonly unknown[]): { index: Index; slot: unknown } {
    if (!isPath(parts)) return { index: this.texts, slot: this.textOf(parts) };
    return parts.length === 1 ? { index: this.singles, slot: parts[0] } : { index: this.paths, slot: parts };
  }

  private textOf(parts: readonly unknown[]): string {
    const text = this.writer.list(parts);
    return text.length <= LONGEST_TEXT ? text : `\0${escapePart(text)}`;
  }
}
