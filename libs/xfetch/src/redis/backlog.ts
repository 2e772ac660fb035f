import type { Invalidation } from '../core/store.js';

const MOST_TAGS = 10_000;

/** Invalidations that are kept for later. Too many become one of everything, so none is ever dropped. */
export class Backlog {
  private tags: Set<string> | 'all' = new Set();

  get size(): number {
    return this.tags === 'all' ? 1 : this.tags.size;
  }

  add(invalidation: Invalidation): void {
    if (this.tags === 'all') return;
    if (invalidation !== 'all') for (const tag of invalidation) this.tags.add(tag);
    if (invalidation === 'all' || this.tags.size > MOST_TAGS) this.tags = 'all';
  }

  take(): Invalidation {
    const { tags } = this;
    this.tags = new Set();
    return tags === 'all' ? tags : [...tags];
  }
}
