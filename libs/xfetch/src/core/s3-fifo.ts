import type { Entry } from './entry.js';
import { fingerprint } from './fingerprint.js';

const SMALL_SHARE = 0.1;
const MOST_CREDIT = 3;
const GHOST_GENERATIONS = 4;

class Fifo {
  oldest: Entry | undefined = undefined;
  newest: Entry | undefined = undefined;
  size = 0;
  bytes = 0;

  /** Links `entry` in just after `older`. */
  insert(entry: Entry, older: Entry | undefined): void {
    const newer = older ? older.newer : this.oldest;
    entry.older = older;
    entry.newer = newer;
    if (older) older.newer = entry;
    else this.oldest = entry;
    if (newer) newer.older = entry;
    else this.newest = entry;
    this.size++;
    this.bytes += entry.bytes;
  }

  remove(entry: Entry): void {
    if (entry.older) entry.older.newer = entry.newer;
    else this.oldest = entry.newer;
    if (entry.newer) entry.newer.older = entry.older;
    else this.newest = entry.older;
    entry.older = entry.newer = undefined;
    this.size--;
    this.bytes -= entry.bytes;
  }
}

/**
 * S3-FIFO (Yang and others, SOSP 2023). New entries wait in a small queue, and move to the main one if they are read
 * there or were evicted lately. A read only raises `entry.reads`: the order changes when room is needed.
 */
export class S3Fifo {
  private readonly small = new Fifo();
  private readonly main = new Fifo();
  /** Keys evicted from the small queue, about as many as there are entries; the newest generation first. */
  private readonly ghosts = [new Set<number>()];

  constructor(
    private readonly maxEntries: number,
    private readonly maxBytes: number,
  ) {}

  get size(): number {
    return this.small.size + this.main.size;
  }

  get bytes(): number {
    return this.small.bytes + this.main.bytes;
  }

  add(entry: Entry): void {
    if (this.ghosts[0].size > 0) {
      const print = fingerprint(entry.key);
      entry.inMain = this.ghosts.some((generation) => generation.delete(print));
    }
    const queue = this.queueOf(entry);
    queue.insert(entry, queue.newest);
  }

  /** Gives `entry` the place and the credit of `old`, which the caller then removes. */
  succeed(entry: Entry, old: Entry): void {
    entry.inMain = old.inMain;
    entry.readsSpent = entry.reads - Math.min(old.reads - old.readsSpent, MOST_CREDIT);
    this.queueOf(entry).insert(entry, old);
  }

  remove(entry: Entry): void {
    this.queueOf(entry).remove(entry);
  }

  resize(entry: Entry, bytes: number): void {
    this.queueOf(entry).bytes += bytes - entry.bytes;
    entry.bytes = bytes;
  }

  /** The entry to remove next, or `undefined` when all fit. */
  victim(): Entry | undefined {
    const tooMany = this.size > this.maxEntries;
    if (!tooMany && this.bytes <= this.maxBytes) return undefined;
    for (;;) {
      const smallShare = tooMany ? this.small.size / this.maxEntries : this.small.bytes / this.maxBytes;
      const queue = smallShare > SMALL_SHARE || this.main.size === 0 ? this.small : this.main;
      const entry = queue.oldest!;
      const credit = Math.min(entry.reads - entry.readsSpent, MOST_CREDIT);
      if (credit === 0) {
        if (!entry.inMain) this.remember(entry.key);
        return entry;
      }
      queue.remove(entry);
      entry.readsSpent = entry.reads - (entry.inMain ? credit - 1 : 0);
      entry.inMain = true;
      this.main.insert(entry, this.main.newest);
    }
  }

  private remember(key: string): void {
    if (this.ghosts[0].size >= this.size / GHOST_GENERATIONS) {
      this.ghosts.unshift(new Set());
      if (this.ghosts.length > GHOST_GENERATIONS) this.ghosts.pop();
    }
    this.ghosts[0].add(fingerprint(key));
  }

  private queueOf(entry: Entry): Fifo {
    return entry.inMain ? this.main : this.small;
  }
}
