import type { Content, Envelope } from '../codec/envelope.js';

/** A holder that stops renewing loses its lease to the next pod after this long. */
export const LEASE_MS = 3500;
/** How many invalidated tags a store remembers. A load that outlasts them all is discarded. */
export const LOG_LENGTH = 20_000;
/** Stands for whichever version is there, in `Claim.replacing`. */
export const ANY_VERSION = -1;

export interface Location {
  readonly key: string;
  /** The key without its version and context. */
  readonly identity: string;
}

/** The right to store one key. It names the store's last invalidation at the time it was granted. */
export interface Lease extends Location {
  readonly token: number;
  readonly epoch: number;
  readonly seq: number;
}

export interface Claim {
  /** What to do when there is no usable entry: `never` leases, or leases only `if-present` to replace one. */
  readonly lease: 'always' | 'if-present' | 'never';
  /** An entry of this version counts as unusable. */
  readonly replacing?: number;
  /** Asks to be told when the holder settles. A lease from before an invalidation of these tags is taken over. */
  readonly waitingWith?: readonly string[];
}

/** `old` is the entry that is stale or being replaced. */
export type Answer =
  | { readonly kind: 'found'; readonly envelope: Envelope }
  | { readonly kind: 'damaged' }
  | { readonly kind: 'absent' }
  | { readonly kind: 'leased'; readonly lease: Lease; readonly old?: Envelope }
  | { readonly kind: 'busy'; readonly retryMs: number; readonly old?: Envelope }
  | { readonly kind: 'unavailable' };

export interface Write extends Content {
  /** How long past expiry a claim still finds it. */
  readonly servableMs: number;
}

/**
 * How a lease ended. After `retry` the waiters contend again. After `failed`, `unshared` and `gone` there is nothing
 * to wait for, and each loads for itself; `gone` also removes the entry that was to be replaced.
 */
export type Settlement = 'stored' | 'retry' | 'failed' | 'unshared' | 'gone';

/** Tags to invalidate, or everything. */
export type Invalidation = readonly string[] | 'all';

/** A store tells its listener of every invalidation that precedes an answer, before it gives that answer. */
export interface StoreListener {
  invalidated(invalidation: Invalidation): void;
  /** Nothing that was invalidated before `asOf` has been missed. */
  synced(asOf: number): void;
  settled(key: string, settlement: Settlement): void;
  /** Settlements may have been missed. */
  interrupted(): void;
}

/** The shared tier: entries, leases and the fence. No method rejects, and none waits long for a server. */
export interface Store {
  listen(listener: StoreListener): void;
  /** Reads an entry, or else leases it, in one atomic step. */
  claim(location: Location, claim: Claim): Promise<Answer>;
  /**
   * Stores only if the lease stands and neither the identity nor a tag was invalidated since it was granted. The entry's
   * version is the lease's token. With `announce` every pod hears of it; otherwise only if one is waiting.
   */
  commit(lease: Lease, write: Write, announce: boolean): Promise<'stored' | 'fenced' | 'unavailable'>;
  release(lease: Lease, settlement: Exclude<Settlement, 'stored'>, announce: boolean): Promise<unknown>;
  renew(lease: Lease): Promise<unknown>;
  /** `false` when it is held for retry. */
  invalidate(invalidation: Invalidation): Promise<boolean>;
  /** Invalidates the identity and stores the entry in one step. When that must be held, only the invalidation is. */
  set(location: Location, write: Write): Promise<boolean>;
  /** How long the key's lease has left, if it has one. */
  leaseOf(location: Location): Promise<number | undefined>;
}
