import { CodecError } from '../codec/codec-error.js';
import type { Envelope } from '../codec/envelope.js';
import type { Address } from './call.js';
import { Entry } from './entry.js';
import type { Flight, Outcome } from './flight.js';
import type { Watch } from './leases.js';
import { loadFromOrigin } from './origin.js';
import type { Pod } from './pod.js';
import { ANY_VERSION, type Claim, type Lease } from './store.js';

const READ_OR_LEASE: Claim = { lease: 'always' };
/** A pod whose wait ends this often with nothing stored, as under a stream of invalidations, loads for itself. */
const MOST_FRUITLESS_WAKES = 3;

/** Turns the store's expiry into a local one. Counting from when the request was sent errs on the early side. */
export function entryOf(address: Address, envelope: Envelope, sentAt: number): Entry {
  return new Entry(address, envelope, envelope.version, sentAt + envelope.remainingMs, sentAt);
}

/** An entry's value, or `undefined` when this pod cannot rebuild it: it is damaged, or holds an unknown class. */
export function open(entry: Entry, readonly: boolean): { value: unknown } | undefined {
  try {
    return { value: entry.takeOnce(readonly) };
  } catch (error) {
    if (error instanceof CodecError) return undefined;
    throw error;
  }
}

/** Gets a key that L1 lacks: from the store, by waiting for the pod that is loading it, or from the origin. */
export async function fetch(pod: Pod, flight: Flight): Promise<Outcome> {
  const { call } = flight;
  const { policy } = call;
  let replacing: number | undefined;
  let watch: Watch | undefined;
  let lease: Lease | undefined;
  let fruitlessWakes = 0;

  try {
    while (!flight.aborted) {
      flight.since = pod.ledger.tick;
      const sentAt = (flight.confirmedAt = pod.clock.now());
      const claim: Claim =
        watch || replacing !== undefined
          ? { lease: 'always', replacing, waitingWith: watch && [call.identity, ...call.tags] }
          : READ_OR_LEASE;
      const answer = await pod.store.claim(call, claim);

      if (answer.kind === 'found' || answer.kind === 'damaged') {
        const entry = answer.kind === 'found' ? entryOf(call, answer.envelope, sentAt) : undefined;
        const opened =
          entry && sentAt < entry.expiresAt + policy.staleWhileRevalidateMs && open(entry, policy.readonly);
        if (opened) {
          call.source.counters.l2Hits++;
          flight.tags = entry.tags;
          pod.admit(entry, flight.since);
          return { kind: 'found', flight, value: opened.value, entry };
        }
        // What another pod has just loaded is of no use here, so waiting for yet another would not help.
        if (replacing !== undefined || watch) break;
        replacing = entry?.version ?? ANY_VERSION;
        continue;
      }
      if (answer.kind !== 'leased' && answer.kind !== 'busy') break;

      if (answer.old) flight.stale = entryOf(call, answer.old, sentAt);
      if (answer.kind === 'leased') {
        lease = answer.lease;
        break;
      }
      if (watch) {
        call.parked?.();
        const settlement = await watch.until(answer.retryMs);
        if (settlement === 'failed' || settlement === 'unshared' || settlement === 'gone') break;
        if (settlement === 'retry' && ++fruitlessWakes === MOST_FRUITLESS_WAKES) break;
        watch.stop();
      }
      watch = pod.leases.watch(call.key);
    }
  } finally {
    watch?.stop();
  }

  if (flight.aborted) {
    if (lease) await pod.store.release(lease, 'retry', false);
    return { kind: 'error', flight, error: flight.aborted.reason };
  }
  return loadFromOrigin(pod, flight, lease, { cause: 'miss', waitMs: 0, old: flight.stale ?? pod.l1.get(call.key) });
}
