import type { Entry, TagCell } from './entry.js';
import { S3Fifo } from './s3-fifo.js';
import type { Invalidation } from './store.js';

export interface L1Limits {
  readonly maxEntries: number;
  readonly maxBytes: number;
}

/** The in-process tier. It knows nothing of time: an expired entry stays until it is replaced or evicted. */
export class L1 {
  /** Rises when a tag that some entry carries is invalidated. Entries notice on their next read. */
  generation = 0;
  private readonly entries = new Map<string, Entry>();
  private readonly cells = new Map<string, TagCell>();
  private readonly order: S3Fifo;

  constructor(private readonly limits: L1Limits) {
    this.order = new S3Fifo(limits.maxEntries, limits.maxBytes);
  }

  /** The entry of a key, unless it was invalidated. */
  get(key: string): Entry | undefined {
    const entry = this.entries.size === 0 ? undefined : this.entries.get(key);
    return entry && (entry.checkedIn === this.generation || this.recheck(entry)) ? entry : undefined;
  }

  /** Looks at the tags of an entry from an earlier generation, and removes it if one fell. */
  recheck(entry: Entry): boolean {
    if (entry.cells?.some((cell) => !cell.valid)) {
      this.remove(entry);
      return false;
    }
    entry.checkedIn = this.generation;
    return true;
  }

  put(entry: Entry): void {
    if (this.limits.maxEntries === 0) return;
    const old = this.entries.get(entry.key);
    entry.bytes = entry.weigh();
    if (old) {
      // Half the history carries over, so the read rate is known from the start and still follows a change.
      entry.reads = Math.ceil(old.reads / 2);
      entry.countingFrom = (old.countingFrom + entry.countingFrom) / 2;
      this.order.succeed(entry, old);
      this.remove(old);
    } else {
      this.order.add(entry);
    }
    if (entry.tags.length > 0) entry.cells = entry.tags.map((tag) => this.join(tag));
    entry.checkedIn = this.generation;
    this.entries.set(entry.key, entry);
    entry.index.set(entry.slot, entry);
    this.makeRoom(entry);
  }

  /** Call when an entry has been decoded, which changes its size. */
  reweigh(entry: Entry): void {
    if (this.entries.get(entry.key) !== entry) return;
    this.order.resize(entry, entry.weigh());
    this.makeRoom(entry);
  }

  invalidate(invalidation: Invalidation): void {
    if (invalidation === 'all') {
      for (const entry of this.entries.values()) this.remove(entry);
      return;
    }
    for (const tag of invalidation) {
      this.delete(tag);
      const cell = this.cells.get(tag);
      if (!cell) continue;
      cell.valid = false;
      this.cells.delete(tag);
      this.generation++;
    }
  }

  delete(key: string): void {
    const entry = this.entries.get(key);
    if (entry) this.remove(entry);
  }

  private makeRoom(grown: Entry): void {
    if (grown.bytes > this.limits.maxBytes) this.remove(grown);
    for (let victim = this.order.victim(); victim; victim = this.order.victim()) this.remove(victim);
  }

  private join(tag: string): TagCell {
    let cell = this.cells.get(tag);
    if (!cell) this.cells.set(tag, (cell = { tag, valid: true, entries: 0 }));
    cell.entries++;
    return cell;
  }

  private remove(entry: Entry): void {
    entry.quietUntil = -Infinity;
    this.entries.delete(entry.key);
    entry.index.delete(entry.slot);
    this.order.remove(entry);
    for (const cell of entry.cells ?? []) {
      if (--cell.entries === 0 && cell.valid) this.cells.delete(cell.tag);
    }
  }
}
