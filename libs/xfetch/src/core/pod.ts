import { Backoff } from './backoff.js';
import type { JobQueue } from './call.js';
import type { Clock } from './clock.js';
import type { Entry } from './entry.js';
import type { Events, Tracer } from './events.js';
import { L1, type L1Limits } from './l1.js';
import { Leases } from './leases.js';
import { Ledger } from './ledger.js';
import { Scopes } from './scope.js';
import type { Invalidation, Store } from './store.js';

/** How to see a database transaction that was opened outside the cache. */
export interface AmbientTransactions {
  /** Whether the caller is inside one. Without `afterSettle`, it must turn false in that same context once it ends. */
  isActive(): boolean;
  /** Arranges for `callback` to run once the caller's transaction has committed or rolled back. */
  afterSettle?(callback: () => Promise<unknown>): void;
}

export interface PodSettings {
  readonly store: Store;
  readonly clock: Clock;
  readonly events: Events;
  readonly l1: L1Limits & { readonly maxStalenessMs: number };
  readonly maxValueBytes: number;
  readonly localConcurrency: number;
  /** Whether an error is the origin's answer, such as "not found", rather than its failure. */
  readonly isAnswer: (error: unknown) => boolean;
  readonly queue?: JobQueue;
  readonly tracer?: Tracer;
  readonly transactions?: AmbientTransactions;
}

/** The state of one process, which reads, loads, refreshes and invalidations all share. */
export class Pod {
  readonly store: Store;
  readonly clock: Clock;
  readonly events: Events;
  readonly l1: L1;
  readonly ledger: Ledger;
  readonly leases: Leases;
  readonly backoff: Backoff;
  readonly scopes = new Scopes();

  constructor(readonly settings: PodSettings) {
    this.store = settings.store;
    this.clock = settings.clock;
    this.events = settings.events;
    this.l1 = new L1(settings.l1);
    this.ledger = new Ledger(settings.l1.maxStalenessMs);
    this.leases = new Leases(settings.store, settings.clock);
    this.backoff = new Backoff(settings.clock);
  }

  invalidateLocally(invalidation: Invalidation): void {
    this.ledger.record(invalidation);
    this.l1.invalidate(invalidation);
  }

  /** Puts an entry in L1, unless it was invalidated while on its way, that is, after the tick `since`. */
  admit(entry: Entry, since: number): void {
    if (!this.ledger.touched(entry.identity, entry.tags, since)) this.l1.put(entry);
  }
}
