import { readableTags } from '../codec/cache-key.js';
import type { Call } from '../core/call.js';
import { entryOf } from '../core/fetch.js';
import { deltaMs } from '../core/refresh-rule.js';
import type { Runtime } from './runtime.js';

/** What is known of one key. It holds no value. With tier `'none'`, only `lease` and `job` can be set. */
export interface Inspection {
  /** As it stands in Redis, after the prefix, and as the id of its refresh job. */
  key: string;
  /** The nearest tier that has the entry. */
  tier: 'l1' | 'l2' | 'none';
  ageMs?: number;
  /** Negative once it is stale. */
  expiresInMs?: number;
  /** XFetch's delta on this pod: the time that a refresh is expected to need. */
  deltaMs?: number;
  /** Inherited ones too. */
  tags?: string[];
  /** Present while some pod is loading the key. */
  lease?: { expiresInMs: number };
  /** The state of its refresh job, such as `'waiting'` or `'active'`. */
  job?: string;
}

/** Counts as no read, and changes nothing. */
export async function inspect({ engine, backend }: Runtime, call: Call): Promise<Inspection> {
  const { l1, ledger, store, clock } = engine.cache.pod;
  const sentAt = clock.now();
  const [answer, leaseMs, job] = await Promise.all([
    store.claim(call, { lease: 'never' }),
    store.leaseOf(call),
    backend?.queue.stateOf(call.key),
  ]);
  const now = clock.now();
  const held = l1.get(call.key);
  const local =
    held && now < held.expiresAt + held.graceMs && ledger.vouchesFor(held.confirmedAt, now) ? held : undefined;
  const entry = local ?? (answer.kind === 'found' ? entryOf(call, answer.envelope, sentAt) : undefined);
  const activity = { lease: leaseMs === undefined ? undefined : { expiresInMs: Math.round(leaseMs) }, job };
  if (!entry) return { key: call.key, tier: 'none', ...activity };

  const expiresInMs = Math.round(entry.expiresAt - now);
  return {
    key: call.key,
    tier: local ? 'l1' : 'l2',
    ageMs: entry.ttlMs - expiresInMs,
    expiresInMs,
    deltaMs: Math.round(deltaMs(entry, entry.readGapMs(now))),
    tags: readableTags(entry.tags),
    ...activity,
  };
}
