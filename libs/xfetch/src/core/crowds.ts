import type { Entry } from './entry.js';

const SECOND_MS = 1000;
/** How many seconds before an expiry can hold refreshes that compete with its own. */
const REACH = 16;
/** What a job costs in the queue, however quick its load. */
const LEAST_COST_MS = 0.3;

/**
 * Foresees the queue that forms when many hot entries expire together, as after a deploy or a `clear`. The wait that
 * an entry measured last time cannot tell of it. Only work above the steady rate counts, as workers are sized for that.
 */
export class Crowds {
  /** The time that refreshes will take, by the second in which their entries expire. */
  private readonly costs = new Map<number, number>();
  private totalMs = 0;
  private prunedIn = -Infinity;

  constructor(private readonly concurrency: number) {}

  /** Call once for each hot entry, when half of its TTL is left. */
  add(entry: Entry): void {
    const second = Math.floor(entry.expiresAt / SECOND_MS);
    const costMs = Math.max(entry.computeMs / this.concurrency, LEAST_COST_MS);
    this.costs.set(second, (this.costs.get(second) ?? 0) + costMs);
    this.totalMs += costMs;
  }

  /** How long the refresh of `entry` may wait behind the others. */
  waitMs(entry: Entry, now: number): number {
    this.prune(Math.floor(now / SECOND_MS));
    const steadyMs = this.totalMs / Math.max(entry.ttlMs / 2 / SECOND_MS, 1);
    const own = Math.floor(entry.expiresAt / SECOND_MS);
    let excessMs = 0;
    for (let second = own - Math.min(REACH, this.costs.size); second <= own; second++) {
      excessMs = Math.max(excessMs + (this.costs.get(second) ?? 0) - steadyMs, 0);
    }
    return excessMs;
  }

  private prune(current: number): void {
    if (this.prunedIn === current) return;
    this.prunedIn = current;
    for (const [second, costMs] of this.costs) {
      if (second >= current) continue;
      this.costs.delete(second);
      this.totalMs -= costMs;
    }
  }
}
