import { CodecError } from '../codec/codec-error.js';
import type { Envelope } from '../codec/envelope.js';
import type { Address } from './call.js';
import { Entry } from './entry.js';
import type { Flight, Outcome } from './flight.js';
import type { Watch } from './leases.js';
import { loadFromOrigin } from './origin.js';
import type { Pod } from './pod.js';
import { ANY_VERSION, type Answer, type Claim } from './store.js';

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
export function fetch(pod: Pod, flight: Flight): Promise<Outcome> {
  return claim(pod, flight, READ_OR_LEASE).then(
    (answer) => accept(pod, flight, answer) ?? contend(pod, flight, answer),
  );
}

function claim(pod: Pod, flight: Flight, request: Claim): Promise<Answer> {
  flight.since = pod.ledger.tick;
  flight.confirmedAt = pod.clock.now();
  return pod.store.claim(flight.call, request);
}

/** The outcome, if the answer is an entry that this call can use. */
function accept(pod: Pod, flight: Flight, answer: Answer): Outcome | undefined {
  const { call } = flight;
  if (answer.kind !== 'found' || answer.envelope.remainingMs + call.policy.staleWhileRevalidateMs <= 0)
    return undefined;
  const entry = entryOf(call, answer.envelope, flight.confirmedAt);
  const opened = open(entry, call.policy.readonly);
  if (!opened) return undefined;
  call.source.counters.l2Hits++;
  flight.tags = entry.tags;
  pod.admit(entry, flight.since);
  return { kind: 'found', flight, value: opened.value, entry };
}

/** Goes on from an answer that was of no use, until this pod has another's value or must load its own. */
async function contend(pod: Pod, flight: Flight, answer: Answer): Promise<Outcome> {
  const { call } = flight;
  let replacing: number | undefined;
  let watch: Watch | undefined;
  let fruitlessWakes = 0;

  try {
    for (;;) {
      if ('old' in answer && answer.old) {
        flight.stale = { entry: entryOf(call, answer.old, flight.confirmedAt), since: flight.since };
      }
      if (answer.kind === 'busy') {
        if (watch) {
          call.parked?.();
          const settlement = await watch.until(answer.retryMs);
          if (settlement === 'failed' || settlement === 'unshared' || settlement === 'gone') break;
          if (settlement === 'retry' && ++fruitlessWakes === MOST_FRUITLESS_WAKES) break;
          watch.stop();
        }
        watch = pod.leases.watch(call.key);
      } else if (answer.kind === 'found' || answer.kind === 'damaged') {
        // What another pod has just loaded is of no use here, so waiting for yet another would not help.
        if (replacing !== undefined || watch) break;
        replacing = answer.kind === 'found' ? answer.envelope.version : ANY_VERSION;
      } else break;

      if (flight.aborted) break;
      answer = await claim(pod, flight, {
        lease: 'always',
        replacing,
        waitingWith: watch && [call.identity, ...call.tags],
      });
      const outcome = accept(pod, flight, answer);
      if (outcome) return outcome;
    }
  } finally {
    watch?.stop();
  }

  const lease = answer.kind === 'leased' ? answer.lease : undefined;
  if (flight.aborted) {
    if (lease) await pod.store.release(lease, 'retry', false);
    return { kind: 'error', flight, error: flight.aborted.reason };
  }
  return await loadFromOrigin(pod, flight, lease, {
    cause: 'miss',
    waitMs: 0,
    old: flight.stale?.entry ?? pod.l1.get(call.key),
  });
}
