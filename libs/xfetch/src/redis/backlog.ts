import type { Invalidation } from '../core/store.js';

const MOST_TAGS = 10_000;

/** Invalidations that are kept for later. Too many become one of everything, so none is ever dropped. */
export class Backlog {
  private tags: Set<string> | 'all' = new Set();
  private underWay = 0;

  /** Counts those that `deliver` has sent and has no answer for. */
  get size(): number {
    return this.waiting + this.underWay;
  }

  private get waiting(): number {
    return this.tags === 'all' ? 1 : this.tags.size;
  }

  add(invalidation: Invalidation): void {
    if (this.tags === 'all') return;
    if (invalidation !== 'all') for (const tag of invalidation) this.tags.add(tag);
    if (invalidation === 'all' || this.tags.size > MOST_TAGS) this.tags = 'all';
  }

  /** Sends until none is left. `false` when `send` fails, which must then add back what it was given. */
  async deliver(send: (invalidation: Invalidation) => Promise<boolean>): Promise<boolean> {
    for (let count = this.waiting; count > 0; count = this.waiting) {
      this.underWay += count;
      const delivered = await send(this.take());
      this.underWay -= count;
      if (!delivered) return false;
    }
    return true;
  }

  take(): Invalidation {
    const { tags } = this;
    this.tags = new Set();
    return tags === 'all' ? tags : [...tags];
  }
}
