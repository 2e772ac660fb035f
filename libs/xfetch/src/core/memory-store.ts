import { LRUCache } from 'lru-cache';
import type { Envelope } from '../codec/envelope.js';
import type { Clock } from './clock.js';
import type { L1Limits } from './l1.js';
import { Ledger } from './ledger.js';
import {
  ANY_VERSION,
  type Answer,
  type Claim,
  type Invalidation,
  type Lease,
  LEASE_MS,
  type Location,
  type Settlement,
  type Store,
  type StoreListener,
  type Write,
} from './store.js';

interface Kept {
  readonly write: Write;
  readonly version: number;
  readonly expiresAt: number;
}

const RECORD_BYTES = 400;
const TAG_BYTES = 300;

/** The store of a process that has no Redis. */
export class MemoryStore implements Store {
  private readonly listeners: StoreListener[] = [];
  private readonly log = new Ledger(0);
  private readonly leases = new Map<string, { lease: Lease; deadline: number; watched: boolean }>();
  /** The keys of each tag. */
  private readonly tagged = new Map<string, Set<string>>();
  private readonly records: LRUCache<string, Kept>;
  private lastToken = 0;

  constructor(
    private readonly clock: Clock,
    limits: L1Limits,
  ) {
    this.records = new LRUCache({
      maxSize: limits.maxBytes,
      sizeCalculation: ({ write }, key) =>
        RECORD_BYTES + 2 * (key.length + write.payload.length) + TAG_BYTES * write.tags.length,
      onInsert: ({ write }, key) => {
        for (const tag of write.tags) this.tagged.set(tag, (this.tagged.get(tag) ?? new Set()).add(key));
      },
      dispose: ({ write }, key) => {
        for (const tag of write.tags) {
          const keys = this.tagged.get(tag);
          if (keys?.delete(key) && keys.size === 0) this.tagged.delete(tag);
        }
      },
    });
  }

  listen(listener: StoreListener): void {
    this.listeners.push(listener);
    listener.synced(Infinity);
  }

  async claim({ key, identity }: Location, { lease, replacing, waitingWith }: Claim): Promise<Answer> {
    const now = this.clock.now();
    const kept = this.records.get(key);
    let old: Envelope | undefined;
    if (kept && now < kept.expiresAt + kept.write.graceMs) {
      old = { ...kept.write, version: kept.version, remainingMs: kept.expiresAt - now };
      const replaced = replacing === kept.version || replacing === ANY_VERSION;
      if (!replaced && now < kept.expiresAt + kept.write.servableMs) return { kind: 'found', envelope: old };
    }
    if (lease === 'never' || (lease === 'if-present' && !old)) return { kind: 'absent' };

    const held = this.leases.get(key);
    if (held && now < held.deadline && !this.log.touched('', waitingWith ?? [], held.lease.seq)) {
      held.watched ||= waitingWith !== undefined;
      return { kind: 'busy', retryMs: held.deadline - now, old };
    }
    const granted = { key, identity, token: ++this.lastToken, epoch: 0, seq: this.log.tick };
    this.leases.set(key, { lease: granted, deadline: now + LEASE_MS, watched: held?.watched ?? false });
    return { kind: 'leased', lease: granted, old };
  }

  async commit(lease: Lease, write: Write, announce: boolean): Promise<'stored' | 'fenced'> {
    const stands = this.holds(lease) && !this.log.touched(lease.identity, write.tags, lease.seq);
    if (stands) this.put(lease.key, write, lease.token);
    this.settle(lease, stands ? 'stored' : 'retry', announce);
    return stands ? 'stored' : 'fenced';
  }

  async release(lease: Lease, settlement: Settlement, announce: boolean): Promise<void> {
    if (settlement === 'gone' && this.holds(lease)) this.records.delete(lease.key);
    this.settle(lease, settlement, announce);
  }

  async renew(lease: Lease): Promise<void> {
    const held = this.leases.get(lease.key);
    if (held?.lease === lease) held.deadline = this.clock.now() + LEASE_MS;
  }

  async invalidate(invalidation: Invalidation): Promise<boolean> {
    this.drop(invalidation);
    return true;
  }

  async set({ key, identity }: Location, write: Write): Promise<boolean> {
    this.drop([identity]);
    this.put(key, write, ++this.lastToken);
    return true;
  }

  async leaseOf({ key }: Location): Promise<number | undefined> {
    const remainingMs = (this.leases.get(key)?.deadline ?? -Infinity) - this.clock.now();
    return remainingMs > 0 ? remainingMs : undefined;
  }

  private drop(invalidation: Invalidation): void {
    this.log.record(invalidation);
    if (invalidation === 'all') this.records.clear();
    else {
      for (const tag of invalidation) {
        this.records.delete(tag);
        for (const key of this.tagged.get(tag) ?? []) this.records.delete(key);
      }
    }
    for (const listener of this.listeners) listener.invalidated(invalidation);
  }

  private put(key: string, write: Write, version: number): void {
    this.records.delete(key);
    this.records.set(key, { write, version, expiresAt: this.clock.now() + write.ttlMs });
  }

  private holds(lease: Lease): boolean {
    return this.leases.get(lease.key)?.lease === lease;
  }

  private settle(lease: Lease, settlement: Settlement, announce: boolean): void {
    const holds = this.holds(lease);
    const heard = !holds || announce || this.leases.get(lease.key)?.watched;
    if (holds) this.leases.delete(lease.key);
    if (heard) for (const listener of this.listeners) listener.settled(lease.key, holds ? settlement : 'retry');
  }
}
