import { AsyncResource } from 'node:async_hooks';
import type { Call } from './call.js';
import { prepare, tagsOf } from './content.js';
import type { Pod } from './pod.js';
import { inCleanContext, type Scope } from './scope.js';
import type { Invalidation } from './store.js';

const WATCH_EVERY_MS = 10;
const LONGEST_WATCH_MS = 10 * 60_000;
const MOST_WATCHED = 10_000;

/** An invalidation made in an ambient transaction that has no hook for its end. */
interface Watched {
  readonly invalidation: Invalidation;
  /** Bound to the transaction's async context. */
  readonly isActive: () => boolean;
  readonly madeAt: number;
  repeatAfterMs: number;
}

/** Invalidates and sets, at once or when the caller's transaction has ended. */
export class Invalidator {
  private readonly watched = new Set<Watched>();
  private watching = false;

  constructor(private readonly pod: Pod) {}

  /** Whether the caller is in a transaction, where reads bypass the cache. Every read asks this first. */
  inTransaction(scope: Scope | undefined): boolean {
    // A transaction that has just ended must have its effect before the read that follows it.
    if (this.watched.size > 0) this.applyEnded();
    return scope?.transaction() !== undefined || this.pod.settings.transactions?.isActive() === true;
  }

  async transaction<T>(work: () => Promise<T>): Promise<T> {
    const { scopes } = this.pod;
    const deferred: Invalidation[] = [];
    const scope = scopes.open(scopes.current(), undefined, deferred);
    try {
      return await scopes.run(scope, work);
    } finally {
      scopes.close(scope);
      // On a rollback too: an error from a commit does not prove that nothing was written.
      if (deferred.length > 0) await this.invalidate(deferred.includes('all') ? 'all' : deferred.flat());
    }
  }

  /** `true` once the store has it, `false` while it is held. */
  async invalidate(invalidation: Invalidation): Promise<boolean> {
    const { transactions } = this.pod.settings;
    const deferred = this.pod.scopes.current()?.transaction();
    if (deferred) deferred.push(invalidation);
    else if (!transactions?.isActive()) return this.apply(invalidation);
    else if (transactions.afterSettle) transactions.afterSettle(() => this.apply(invalidation));
    else this.watch(invalidation, () => transactions.isActive());
    return false;
  }

  async set(call: Call, value: unknown): Promise<boolean> {
    const { pod } = this;
    const prepared = prepare(pod, call, value, tagsOf(call, value, undefined), 0, 0);
    // What cannot be kept, or might be rolled back, still outdates the old value.
    if (!prepared?.storable || this.inTransaction(pod.scopes.current())) return this.invalidate([call.identity]);
    return this.around([call.identity], () => pod.store.set(call, prepared.write));
  }

  /** At shutdown, for transactions that are still open. */
  flush(): Promise<unknown> {
    const waiting = [...this.watched];
    this.watched.clear();
    return Promise.all(waiting.map(({ invalidation }) => this.apply(invalidation)));
  }

  private apply(invalidation: Invalidation): Promise<boolean> {
    return this.around(invalidation, () => this.pod.store.invalidate(invalidation));
  }

  private async around(invalidation: Invalidation, send: () => Promise<boolean>): Promise<boolean> {
    this.pod.invalidateLocally(invalidation);
    const delivered = await send();
    // The store reports what it has taken. Without that, drop again what came in while it was being tried.
    if (!delivered) this.pod.invalidateLocally(invalidation);
    return delivered;
  }

  private watch(invalidation: Invalidation, isActive: () => boolean): void {
    const madeAt = this.pod.clock.now();
    this.watched.add({ invalidation, isActive: AsyncResource.bind(isActive), madeAt, repeatAfterMs: 100 });
    if (!this.watching) this.keepWatching();
  }

  private applyEnded(): void {
    for (const watched of this.watched) {
      if (watched.isActive()) continue;
      this.watched.delete(watched);
      void this.apply(watched.invalidation);
    }
  }

  private keepWatching(): void {
    const { clock, events } = this.pod;
    const look = (): void => {
      this.watching = false;
      this.applyEnded();
      for (const watched of this.watched) {
        // `isActive` may never turn false. Repeating at doubling intervals bounds the harm of that.
        const ageMs = clock.now() - watched.madeAt;
        const givingUp = ageMs > LONGEST_WATCH_MS || this.watched.size > MOST_WATCHED;
        if (!givingUp && ageMs < watched.repeatAfterMs) continue;
        watched.repeatAfterMs *= 2;
        void this.apply(watched.invalidation);
        if (!givingUp) continue;
        this.watched.delete(watched);
        events.notice('error', 'transactions', 'A transaction was never seen to end. Give transactions.afterSettle');
      }
      if (this.watched.size > 0) this.keepWatching();
    };
    this.watching = true;
    inCleanContext(() => clock.after(WATCH_EVERY_MS, look, true));
  }
}
