import type { Call } from './call.js';
import { ChurnMap } from './churn-map.js';
import { fetch } from './fetch.js';
import { Flight, type Outcome, XFetchTimeoutError } from './flight.js';
import type { Pod } from './pod.js';
import type { Scope } from './scope.js';

/** A flight with its callers. */
interface Party {
  readonly flight: Flight;
  outcome: Promise<Outcome>;
  /** What those who joined wait for. It gives `undefined` once the flight has held them back for too long. */
  shared: Promise<Outcome | undefined> | undefined;
  callers: number;
}

/** A caller that `joined` another's flight must not touch its `value`. */
export type Arrival = Outcome & { readonly joined?: true };

/** Local single-flight: all callers of one key on this pod share one fetch. */
export class Flights {
  private readonly parties = new ChurnMap<string, Party>();

  constructor(private readonly pod: Pod) {}

  /** Never rejects: an abort or timeout of this caller is an `error` outcome. */
  board(call: Call, scope: Scope | undefined, signal: AbortSignal | undefined): Promise<Arrival> {
    if (signal || call.policy.timeoutMs !== Infinity) return this.boardUntilLeaving(call, scope, signal);
    return this.joinable(call) ? this.ride(call, scope, {}) : this.begin(call, scope, false).outcome;
  }

  private joinable(call: Call): Party | undefined {
    const party = this.parties.get(call.key);
    if (!party || party.flight.aborted) return undefined;
    return this.pod.ledger.touched(call.identity, party.flight.tags, party.flight.since) ? undefined : party;
  }

  private begin(call: Call, scope: Scope | undefined, cancellable: boolean): Party {
    const flight = new Flight(call, scope, call.policy.timeoutMs, cancellable);
    const land = (outcome: Outcome): Outcome => {
      this.forget(party);
      return outcome;
    };
    const outcome = fetch(this.pod, flight).then(land, (error: unknown) => land({ kind: 'error', flight, error }));
    const party: Party = { flight, outcome, shared: undefined, callers: 1 };
    this.parties.set(call.key, party);
    return party;
  }

  private forget(party: Party): void {
    const { key } = party.flight.call;
    if (this.parties.get(key) === party) this.parties.delete(key);
  }

  /**
   * Joining is provisional, since a flight's tags are not all known until it lands:
   *   1. a load reads a row;  2. the row changes, and its tag is invalidated;  3. this caller joins;  4. the load lands.
   * Such callers go round again. The next flight begins after they arrived, so they take whatever it brings.
   */
  private async ride(call: Call, scope: Scope | undefined, seat: Seat): Promise<Arrival> {
    const { ledger, clock } = this.pod;
    const arrivedTick = ledger.tick;
    const arrivedAt = clock.now();
    const wasTrusted = arrivedAt < ledger.trustedUntil;
    let overdue: Promise<Outcome> | undefined;

    for (;;) {
      const party = this.joinable(call);
      if (!party) return (seat.party = this.begin(call, scope, seat.mayLeave === true)).outcome;

      seat.party = party;
      party.callers++;
      call.source.counters.joined++;
      call.parked?.();
      const shared = (party.shared ??= this.share(party));
      const outcome = await (overdue ? Promise.race([overdue, shared]) : shared);
      if (seat.left) return seat.left;
      if (!outcome) {
        // A load that is slow rather than hung may still be the first to land.
        overdue ??= party.outcome;
        continue;
      }
      overdue = undefined;

      const { flight } = outcome;
      const tagsUnknown = outcome.kind === 'error' && flight.call.policy.hasLateTags;
      const touched =
        ledger.touched(call.identity, flight.tags, flight.since) || (tagsUnknown && flight.since < ledger.tick);
      // An invalidation that was heard of after this caller arrived can still be older, if the pod was cut off.
      const current = touched
        ? flight.since >= arrivedTick && (wasTrusted || ledger.isRecent(flight.confirmedAt, arrivedAt))
        : ledger.vouchesFor(flight.confirmedAt, arrivedAt);
      const kept = 'entry' in outcome && outcome.entry.ttlMs > 0 ? outcome.entry : undefined;
      const expired = kept !== undefined && arrivedAt >= kept.expiresAt + call.policy.staleWhileRevalidateMs;
      const othersDeadline = flight.aborted !== undefined && call.policy.timeoutMs > flight.timeoutMs;
      if (!current || expired || othersDeadline || flight.strayed) continue;
      return { ...outcome, joined: true };
    }
  }

  private share(party: Party): Promise<Outcome | undefined> {
    const { clock } = this.pod;
    const { flight, outcome } = party;
    if (flight.timeoutMs !== Infinity) return outcome;
    return new Promise((resolve) => {
      const letGo = (): void => {
        this.forget(party);
        resolve(undefined);
      };
      const cancel = clock.after(flight.confirmedAt + flight.holdMs - clock.now(), letGo, true);
      void outcome.then(resolve).then(cancel);
    });
  }

  private boardUntilLeaving(call: Call, scope: Scope | undefined, signal: AbortSignal | undefined): Promise<Arrival> {
    const { timeoutMs } = call.policy;
    const seat: Seat = { mayLeave: true };
    return new Promise((resolve) => {
      const finish = (arrival: Arrival): void => {
        cancelTimer?.();
        signal?.removeEventListener('abort', onAbort);
        resolve(arrival);
      };
      const leave = (error: unknown): void => {
        const party = seat.party!;
        finish((seat.left = { kind: 'error', flight: party.flight, error }));
        if (--party.callers === 0) party.flight.abort(error);
      };
      const onAbort = (): void => leave(signal?.reason);
      const onTimeout = (): void => leave(new XFetchTimeoutError(call.source.name, timeoutMs));
      const cancelTimer = timeoutMs === Infinity ? undefined : this.pod.clock.after(timeoutMs, onTimeout);
      signal?.addEventListener('abort', onAbort);
      void this.ride(call, scope, seat).then(finish);
    });
  }
}

/** Where one caller is, so that it can leave. */
interface Seat {
  readonly mayLeave?: true;
  party?: Party;
  left?: Outcome;
}
