import { type Prepared, prepare, tagsOf } from './content.js';
import { Entry } from './entry.js';
import { describe, type LoadCause } from './events.js';
import { type Flight, type Outcome, XFetchTimeoutError } from './flight.js';
import type { Pod } from './pod.js';
import { nextEstimateMs, type Timing } from './refresh-rule.js';
import type { Scope } from './scope.js';
import type { Lease, Settlement } from './store.js';

/** Why a load runs, and what it replaces. */
export interface Occasion {
  readonly cause: LoadCause;
  readonly waitMs: number;
  readonly old?: Timing & { readonly version: number };
  readonly trace?: Record<string, string>;
}

type Unstored = Exclude<Settlement, 'stored'>;

const COUNTER_OF = {
  miss: 'misses',
  worker: 'workerRefreshes',
  local: 'localRefreshes',
  takeover: 'takeovers',
} as const;

/**
 * The one path from the origin into the cache, for misses, in-process refreshes and jobs: compute, then commit under
 * the lease. With no lease (the store is away or full, or had nothing to share) the result goes to L1 alone.
 */
export async function loadFromOrigin(
  pod: Pod,
  flight: Flight,
  lease: Lease | undefined,
  occasion: Occasion,
): Promise<Outcome> {
  const { call } = flight;
  const { clock, scopes, store } = pod;
  const { name, counters } = call.source;
  const { cause, old } = occasion;
  const startedAt = clock.now();
  flight.confirmedAt = startedAt;
  counters[COUNTER_OF[cause]]++;
  if (lease) pod.leases.keep(lease, startedAt + flight.holdMs);
  else flight.since = pod.ledger.tick;

  const scope = scopes.open(flight.parent, call.key);
  let value: unknown;
  let prepared: Prepared | undefined;
  try {
    try {
      value = await flight.bound(ask(pod, flight, scope, occasion), clock);
    } finally {
      scopes.close(scope);
      if (scope.reads) flight.tags = [...call.tags, ...scope.reads];
      flight.confirmedAt = Math.min(startedAt, scope.confirmedAt);
      if (lease) pod.leases.drop(lease);
    }
    const computeMs = clock.now() - startedAt;
    counters.computeMs += computeMs;
    counters.queueWaitMs += occasion.waitMs;
    pod.events.emit('load', { name, cause, computeMs, queueWaitMs: occasion.waitMs });

    flight.tags = tagsOf(call, value, scope.reads);
    if (!flight.strayed) {
      // The time before a takeover says nothing of the queue, and would widen the window on every round.
      const waitMs = cause === 'takeover' ? 0 : occasion.waitMs;
      prepared = old
        ? prepare(
            pod,
            call,
            value,
            flight.tags,
            nextEstimateMs(old.computeMs, computeMs),
            nextEstimateMs(old.waitMs, waitMs),
          )
        : prepare(pod, call, value, flight.tags, computeMs, waitMs);
    }
  } catch (error) {
    await giveUp(pod, flight, lease, occasion, settlementOf(pod, flight, occasion, error));
    return { kind: 'error', flight, error };
  }

  if (!prepared) {
    await giveUp(pod, flight, lease, occasion, 'unshared');
    return { kind: 'private', flight, value };
  }

  const { write, storable } = prepared;
  const sentAt = clock.now();
  let status: 'stored' | 'fenced' | 'unavailable' = 'unavailable';
  if (!storable) await giveUp(pod, flight, lease, occasion, 'unshared');
  else if (lease) status = await store.commit(lease, write, old !== undefined);
  if (status === 'stored') flight.confirmedAt = sentAt;

  const version = lease?.token ?? 1 + Math.floor(clock.random() * 2 ** 30);
  const entry = new Entry(call, write, version, sentAt + write.ttlMs, flight.confirmedAt);
  if (call.policy.readonly && cause === 'miss') value = entry.take(true);
  // A refresh keeps up what this pod reads. It does not fill a worker's L1 with what others read.
  if (storable && status !== 'fenced' && (cause === 'miss' || pod.l1.get(call.key))) pod.admit(entry, flight.since);
  return { kind: 'loaded', flight, value, entry };
}

function ask(pod: Pod, flight: Flight, scope: Scope, { cause, trace }: Occasion): Promise<unknown> {
  const { call } = flight;
  const { tracer } = pod.settings;
  const run = (): Promise<unknown> => pod.scopes.run(scope, () => call.run(flight));
  return call.enter(tracer ? () => tracer.span(call.source.name, cause, trace, run) : run);
}

/** Sorts an error into abandoned, answered or failed, and reports the last. */
function settlementOf(pod: Pod, flight: Flight, { cause, old }: Occasion, error: unknown): Unstored {
  if (flight.aborted && !(error instanceof XFetchTimeoutError)) return 'retry';
  if (pod.settings.isAnswer(error)) return 'unshared';

  const { key, source } = flight.call;
  source.counters.errors++;
  if (old) pod.backoff.failed({ key, version: old.version });
  pod.events.emit('failure', { name: source.name, cause, error });
  if (cause !== 'miss') {
    const message = `A refresh of ${source.name} failed with ${describe(error)}. The 'failure' event has the error`;
    pod.events.notice('warn', `refresh ${source.name}`, message);
  }
  return 'failed';
}

async function giveUp(
  pod: Pod,
  { call }: Flight,
  lease: Lease | undefined,
  { old }: Occasion,
  settlement: Unstored,
): Promise<void> {
  // The origin has given a newer answer, so the old one must not be served on as stale.
  const outdated = old !== undefined && settlement === 'unshared';
  if (outdated) pod.l1.delete(call.key);
  if (lease) await pod.store.release(lease, outdated ? 'gone' : settlement, old !== undefined);
}
