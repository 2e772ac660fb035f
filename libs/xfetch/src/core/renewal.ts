import type { Envelope } from '../codec/envelope.js';
import type { Address, Call } from './call.js';
import type { LoadCause } from './events.js';
import { entryOf, open } from './fetch.js';
import { Flight, HOLD_MS } from './flight.js';
import { loadFromOrigin } from './origin.js';
import type { Pod } from './pod.js';

/** One entry to replace. */
export interface Renewal {
  readonly cause: Exclude<LoadCause, 'miss'>;
  readonly version: number;
  /** What the entry had left when the refresh was asked for. */
  readonly remainingMs: number;
  readonly trace?: Record<string, string>;
}

/** Puts the store's entry in the place of the one that L1 has. `false` when this pod cannot rebuild it. */
export function adopt(pod: Pod, address: Address, envelope: Envelope, sentAt: number, since: number): boolean {
  const current = pod.l1.get(address.key);
  if (!current) return true;
  const entry = entryOf(address, envelope, sentAt);
  if (!open(entry, current.frozen !== undefined)) return false;
  pod.admit(entry, since);
  return true;
}

/**
 * Replaces an entry unless somebody else has, or is doing so. In the last case it gives how long their lease has left.
 * Nobody joins a refresh: a reader that misses meanwhile waits for its lease, and never sees its errors.
 */
export async function renew(pod: Pod, call: Call, renewal: Renewal): Promise<{ busyMs: number } | undefined> {
  const { cause, trace } = renewal;
  // Nobody would notice a refresh that hangs, and it would keep its place in the queue for ever.
  const { timeoutMs } = call.policy;
  const flight = new Flight(call, undefined, timeoutMs === Infinity ? HOLD_MS : timeoutMs, false);
  let replacing = renewal.version;

  for (let retried = false; ; retried = true) {
    // An entry that only L1 has, as after an eviction from the store, still needs its successor.
    const local = cause === 'worker' ? undefined : pod.l1.get(call.key);
    if (local && local.version !== renewal.version) return undefined;
    flight.since = pod.ledger.tick;
    const sentAt = pod.clock.now();
    const answer = await pod.store.claim(call, { lease: local ? 'always' : 'if-present', replacing });

    if (answer.kind === 'busy') return { busyMs: answer.retryMs };
    if (answer.kind === 'found') {
      if (adopt(pod, call, answer.envelope, sentAt, flight.since) || !local || retried) return undefined;
      replacing = answer.envelope.version;
      continue;
    }
    const leased = answer.kind === 'leased' ? answer : undefined;
    if (!leased && !local) return undefined;

    const remainingMs = local ? local.expiresAt - sentAt : (leased?.old?.remainingMs ?? renewal.remainingMs);
    const waitMs = Math.max(0, renewal.remainingMs - remainingMs);
    await loadFromOrigin(pod, flight, leased?.lease, { cause, waitMs, old: local ?? leased?.old, trace });
    return undefined;
  }
}
