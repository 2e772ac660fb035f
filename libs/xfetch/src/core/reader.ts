import type { Call } from './call.js';
import type { Clock } from './clock.js';
import { tagsOf } from './content.js';
import type { Entry } from './entry.js';
import { entryOf, open } from './fetch.js';
import { Flight } from './flight.js';
import { type Arrival, Flights } from './flights.js';
import type { Invalidator } from './invalidator.js';
import type { L1 } from './l1.js';
import type { Ledger } from './ledger.js';
import type { Pod } from './pod.js';
import type { Refresher } from './refresher.js';
import type { Scope, Scopes } from './scope.js';

/** Answers reads: from L1 if it can, and else through a flight. */
export class Reader {
  private readonly flights: Flights;
  private readonly clock: Clock;
  private readonly l1: L1;
  private readonly ledger: Ledger;
  private readonly scopes: Scopes;

  constructor(
    private readonly pod: Pod,
    private readonly refresher: Refresher,
    private readonly invalidator: Invalidator,
  ) {
    this.flights = new Flights(pod);
    this.clock = pod.clock;
    this.l1 = pod.l1;
    this.ledger = pod.ledger;
    this.scopes = pod.scopes;
  }

  /** The short path. It gives `undefined` whenever there is anything to decide, and `read` then does so. */
  hit(entry: Entry, readonly: boolean): Promise<unknown> | undefined {
    const scope = this.scopes.current();
    if (this.invalidator.inTransaction(scope)) return undefined;
    const now = this.clock.now();
    if (now >= entry.quietUntil || now >= this.ledger.trustedUntil) return undefined;
    if (entry.checkedIn !== this.l1.generation && !this.l1.recheck(entry)) return undefined;
    const held = readonly ? entry.frozen : entry.copies;
    if (held === undefined) return undefined;

    entry.reads++;
    entry.source.counters.l1Hits++;
    scope?.inherit(entry.identity, entry.tags, entry.confirmedAt);
    return (readonly ? entry.frozenPromise : undefined) ?? Promise.resolve(held.take());
  }

  /** Can throw as well as reject. */
  read(call: Call, signal?: AbortSignal): Promise<unknown> {
    const scope = this.scopes.current();
    if (this.invalidator.inTransaction(scope)) return this.bypass(call, scope, signal);

    const { policy } = call;
    const entry = this.l1.get(call.key);
    if (entry) {
      const now = this.clock.now();
      const servable = now < entry.expiresAt + Math.min(policy.staleWhileRevalidateMs, entry.graceMs);
      const backingOff = !servable && this.isFallback(entry, call, now) && this.pod.backoff.isWaiting(entry);
      if (backingOff || (servable && this.ledger.vouchesFor(entry.confirmedAt, now))) {
        const value = this.take(entry, call, scope);
        entry.reads++;
        call.source.counters.l1Hits++;
        if (backingOff) this.servedStale(call, 'error');
        else entry.quietUntil = this.served(entry, call, now);
        return Promise.resolve(value);
      }
    }

    if (scope?.isLoading(call.key)) {
      const message = `${call.source.name} asked for the key that it is loading, and would wait for itself for ever`;
      return Promise.reject(new Error(message));
    }
    return this.flights.board(call, scope, signal).then((arrival) => this.arrive(arrival, call, scope, signal));
  }

  private arrive(arrival: Arrival, call: Call, scope: Scope | undefined, signal: AbortSignal | undefined): unknown {
    scope?.inherit(call.identity, arrival.flight.tags, arrival.flight.confirmedAt);

    if (arrival.kind === 'error') return this.fallBack(arrival, call, scope, signal);
    if (arrival.kind === 'private') return arrival.joined ? this.bypass(call, scope, signal) : arrival.value;
    if (arrival.kind === 'found') this.served(arrival.entry, call, this.clock.now());
    return arrival.joined ? this.take(arrival.entry, call, scope) : arrival.value;
  }

  /** A fresh entry from either tier, with no load. */
  async peek(call: Call): Promise<{ value: unknown } | undefined> {
    const scope = this.scopes.current();
    // A load that acts on the absence of an entry depends on it too.
    scope?.inherit(call.identity, call.tags);
    if (this.invalidator.inTransaction(scope)) return undefined;

    const now = this.clock.now();
    const local = this.l1.get(call.key);
    if (local && now < local.expiresAt && this.ledger.vouchesFor(local.confirmedAt, now)) {
      local.reads++;
      call.source.counters.l1Hits++;
      return { value: this.take(local, call, scope) };
    }
    const since = this.ledger.tick;
    const answer = await this.pod.store.claim(call, { lease: 'never' });
    if (answer.kind !== 'found' || answer.envelope.remainingMs <= 0) return undefined;
    const entry = entryOf(call, answer.envelope, now);
    const opened = open(entry, call.policy.readonly);
    if (!opened) return undefined;
    call.source.counters.l2Hits++;
    scope?.inherit(entry.identity, entry.tags, entry.confirmedAt);
    this.pod.admit(entry, since);
    return opened;
  }

  private take(entry: Entry, { policy }: Call, scope: Scope | undefined): unknown {
    const decoded = (policy.readonly ? entry.frozen : entry.copies) !== undefined;
    const value = entry.take(policy.readonly);
    if (!decoded) this.l1.reweigh(entry);
    scope?.inherit(entry.identity, entry.tags, entry.confirmedAt);
    return value;
  }

  private served(entry: Entry, call: Call, now: number): number {
    if (now >= entry.expiresAt && call.policy.staleWhileRevalidateMs > 0) this.servedStale(call, 'revalidating');
    return this.refresher.consider(entry, call, now);
  }

  private servedStale({ source }: Call, reason: 'revalidating' | 'error'): void {
    source.counters.staleServes++;
    this.pod.events.emit('stale', { name: source.name, reason });
  }

  private isFallback(entry: Entry, { policy }: Call, now: number): boolean {
    const allowedMs = Math.min(policy.staleIfErrorMs, entry.graceMs);
    return allowedMs > 0 && now < entry.expiresAt + allowedMs && this.ledger.vouchesFor(entry.confirmedAt, now);
  }

  private fallBack(
    { flight, error }: Arrival & { kind: 'error' },
    call: Call,
    scope: Scope | undefined,
    signal: AbortSignal | undefined,
  ): unknown {
    if (call.policy.staleIfErrorMs === 0 || signal?.aborted || this.pod.settings.isAnswer(error)) throw error;
    const { stale } = flight;
    const stored = stale && !this.ledger.touched(call.identity, stale.entry.tags, stale.since) ? stale : undefined;
    const entry = stored?.entry ?? this.l1.get(call.key);
    if (!entry || !this.isFallback(entry, call, this.clock.now()) || !open(entry, call.policy.readonly)) throw error;

    // With the old value in L1, reads during the backoff need neither the store nor the origin.
    if (stored && !this.l1.get(call.key)) this.pod.admit(entry, stored.since);
    this.servedStale(call, 'error');
    return this.take(entry, call, scope);
  }

  /** Asks the origin for this caller alone, and keeps nothing. */
  private async bypass(call: Call, scope: Scope | undefined, signal: AbortSignal | undefined): Promise<unknown> {
    const flight = new Flight(call, scope, call.policy.timeoutMs, signal !== undefined);
    const onAbort = (): void => flight.abort(signal?.reason);
    signal?.addEventListener('abort', onAbort);
    scope?.inherit(call.identity, call.tags);
    try {
      const value = await flight.bound(call.run(flight), this.clock);
      scope?.inherit(call.identity, tagsOf(call, value, undefined));
      return value;
    } finally {
      signal?.removeEventListener('abort', onAbort);
    }
  }
}
