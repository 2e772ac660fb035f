// What the pods and the driver record. It is all timed by one clock, so it can be put in order across processes.

/** The system's monotonic clock in milliseconds, which every process on a machine shares. */
export function now(): number {
  return Number(process.hrtime.bigint()) / 1e6;
}

export const MAX_STALENESS_MS = 1000;

/**
 * Four views of one row. `lasting` changes only by invalidation, `refreshed` keeps the workers busy, `expiring` always
 * runs to its TTL, and `built` is made from `lasting` and has no tags of its own.
 */
export const TTL_MS = { lasting: 60_000, refreshed: 2000, expiring: 400, built: 3000 };

export type View = keyof typeof TTL_MS;

export interface Value {
  /** Of the row. Each write raises it. */
  readonly version: number;
  /** The process whose load gave this value, and when that load returned. */
  readonly maker: number;
  readonly madeAt: number;
}

export interface Read extends Value {
  readonly pod: number;
  readonly view: View;
  readonly id: number;
  readonly calledAt: number;
  readonly answeredAt: number;
}

export interface Write {
  readonly pod: number;
  readonly id: number;
  readonly version: number;
  /** When its invalidation resolved, and whether Redis had it by then. */
  readonly resolvedAt: number;
  readonly reachedRedis: boolean;
}

export interface History {
  readonly reads: readonly Read[];
  readonly writes: readonly Write[];
  /** For each pod, the times at which it regained Redis, having applied the invalidations that it held. */
  readonly recoveries: ReadonlyMap<number, readonly number[]>;
}
