import { ChurnMap } from './churn-map.js';
import type { Clock } from './clock.js';
import { inCleanContext } from './scope.js';
import type { Lease, Settlement, Store } from './store.js';

const RENEW_EVERY_MS = 1000;

/** A wait for another holder. It is made before the claim is sent, so a settlement cannot slip past it. */
export interface Watch {
  /** Gives `undefined` when nothing was heard, and it is time to look again. */
  until(limitMs: number): Promise<Settlement | undefined>;
  stop(): void;
}

/** Renews the leases that this pod holds, and wakes those who wait for the leases of others. */
export class Leases {
  /** Each lease with the time at which its renewal stops. */
  private readonly held = new ChurnMap<Lease, number>();
  private readonly watchers = new Map<string, Set<(settlement?: Settlement) => void>>();
  private renewing = false;

  constructor(
    private readonly store: Store,
    private readonly clock: Clock,
  ) {}

  keep(lease: Lease, until: number): void {
    this.held.set(lease, until);
    if (!this.renewing) this.scheduleRenewal();
  }

  drop(lease: Lease): void {
    this.held.delete(lease);
  }

  /** At shutdown, so that other pods need not wait for them to lapse. */
  releaseAll(): Promise<unknown> {
    const leases = this.held.entries().map(([lease]) => lease);
    for (const lease of leases) this.drop(lease);
    return Promise.all(leases.map((lease) => this.store.release(lease, 'retry', true)));
  }

  watch(key: string): Watch {
    let wake!: (settlement?: Settlement) => void;
    const woken = new Promise<Settlement | undefined>((resolve) => (wake = resolve));
    const watchers = this.watchers.get(key) ?? new Set();
    this.watchers.set(key, watchers.add(wake));
    return {
      until: (limitMs) => woken.finally(this.clock.after(limitMs, () => wake())),
      stop: () => {
        if (watchers.delete(wake) && watchers.size === 0) this.watchers.delete(key);
      },
    };
  }

  wake(key: string, settlement?: Settlement): void {
    for (const wake of this.watchers.get(key) ?? []) wake(settlement);
  }

  wakeAll(): void {
    for (const key of this.watchers.keys()) this.wake(key);
  }

  private scheduleRenewal(): void {
    this.renewing = true;
    const renew = (): void => {
      const now = this.clock.now();
      this.renewing = false;
      for (const [lease, until] of this.held.entries()) {
        if (now < until) void this.store.renew(lease);
      }
      if (this.held.size > 0) this.scheduleRenewal();
    };
    inCleanContext(() => this.clock.after(RENEW_EVERY_MS, renew, true));
  }
}
