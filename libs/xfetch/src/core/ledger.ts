import { type Invalidation, LOG_LENGTH } from './store.js';

/**
 * What this pod knows of invalidations: which came lately, in what order, and up to when it has missed none.
 * Work notes `tick` when it begins, and asks afterwards whether its tags were touched since.
 */
export class Ledger {
  tick = 0;
  /** Until this time L1 may be read as it is: any invalidation that the pod has missed is within `maxStalenessMs`. */
  trustedUntil = -Infinity;

  private recent = new Map<string, number>();
  private earlier = new Map<string, number>();
  private recentFrom = 0;
  /** Ticks up to this one are forgotten, so work from before it counts as touched. */
  private floor = 0;

  constructor(private readonly maxStalenessMs: number) {}

  record(invalidation: Invalidation): void {
    this.tick++;
    if (invalidation === 'all') {
      this.floor = this.tick;
      return;
    }
    for (const tag of invalidation) {
      if (this.recent.size === LOG_LENGTH) {
        this.floor = Math.max(this.floor, this.recentFrom);
        this.earlier = this.recent;
        this.recent = new Map();
        this.recentFrom = this.tick;
      }
      this.recent.set(tag, this.tick);
    }
  }

  synced(asOf: number): void {
    this.trustedUntil = Math.max(this.trustedUntil, asOf + this.maxStalenessMs);
  }

  /** Whether a value that was last known to be valid at `confirmedAt` may answer a call made at `calledAt`. */
  vouchesFor(confirmedAt: number, calledAt: number): boolean {
    return calledAt < this.trustedUntil || this.isRecent(confirmedAt, calledAt);
  }

  isRecent(confirmedAt: number, calledAt: number): boolean {
    return calledAt <= confirmedAt || calledAt < confirmedAt + this.maxStalenessMs;
  }

  touched(identity: string, tags: Iterable<string>, since: number): boolean {
    if (since === this.tick) return false;
    if (since < this.floor || this.tickOf(identity) > since) return true;
    for (const tag of tags) if (this.tickOf(tag) > since) return true;
    return false;
  }

  private tickOf(tag: string): number {
    return this.recent.get(tag) ?? this.earlier.get(tag) ?? 0;
  }
}
