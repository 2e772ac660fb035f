// oxlint-disable typescript/no-explicit-any -- the defaults must accept callbacks of any signature
import type { TypeOption } from '../codec/type-registry.js';
import type { AmbientTransactions } from '../core/pod.js';
import type { RedisTarget } from '../redis/connection.js';
import type { Telemetry } from '../telemetry/telemetry.js';

/** Milliseconds, or text with a unit such as `'30s'` or `'1.5 hours'`. */
export type Duration = number | string;

export interface EntryOptions<Result = any, Args extends unknown[] = any[]> {
  /** How long a result lives; `'1m'` by default. 0 means "do not store". */
  ttl?: Duration | ((result: Result, ...args: Args) => Duration);
  /** Above 1 refreshes earlier, below 1 later, and 0 never early. 1 by default. */
  beta?: number;
  /** Names by which the entry can be invalidated. */
  tags?: readonly string[] | ((result: Result, ...args: Args) => readonly string[]);
  /** How long past expiry the old value is served while a refresh runs. */
  staleWhileRevalidate?: Duration;
  /** How long past expiry the old value is served when the load fails or times out. */
  staleIfError?: Duration;
  /** Fails a load, or a wait for one, that takes longer. */
  timeout?: Duration;
  /** Callers share one deeply frozen value instead of getting a copy each. */
  readonly?: boolean;
  /** Separates entries. Raise it when the value's shape changes. */
  version?: string | number;
  /** `false` for an entry that all contexts share. Its load runs in none. */
  context?: boolean;
}

export interface CachedOptions<Result = any, Args extends unknown[] = any[]> extends EntryOptions<Result, Args> {
  /** What identifies a call; all of its arguments by default. */
  key?: (...args: Args) => unknown;
  /** The name in keys, jobs and metrics; the injection token and the method by default. */
  name?: string;
  /** `'local'` keeps refreshes, and so the arguments, in this process. */
  refresh?: 'queue' | 'local';
}

export interface EvictOptions<Result = any, Args extends unknown[] = any[]> {
  tags?: readonly string[] | ((result: Result, ...args: Args) => readonly string[]);
  /** Keys of `XFetchCacheService`. */
  keys?: readonly string[] | ((result: Result, ...args: Args) => readonly string[]);
}

/** The `ttl` and `tags` functions get the result and its key. */
export interface ComputeOptions<Result = any> extends EntryOptions<Result, [key: string]> {
  /** Ends this caller's wait. The load is aborted only when no caller is left. */
  signal?: AbortSignal;
}

/** Ambient state that changes the answer, such as a tenant or a locale. */
export interface ContextOptions<Value = any> {
  /** Becomes part of every key. */
  capture: () => Value;
  /** Calls `run` where `capture` gives `value`, and returns its promise. */
  restore: (value: Value, run: () => Promise<unknown>) => Promise<unknown>;
}

export interface XFetchOptions<Context = any> {
  /** `REDIS_URL` by default, and else localhost outside production. `false` for one process with no Redis. */
  redis?: RedisTarget | false;
  /** Separates apps on one Redis; the host's package name by default. */
  namespace?: string;
  defaults?: EntryOptions;
  /** Whether this process runs refresh jobs, and how many at once (16). */
  worker?: boolean | { concurrency?: number };
  /** `maxWaiting` is 10,000 by default. `redis` keeps jobs on a server of their own. */
  queue?: { maxWaiting?: number; redis?: RedisTarget };
  /** 100,000 entries, 64 MiB and `'1s'` by default. */
  l1?: false | { maxEntries?: number; maxBytes?: number; maxStaleness?: Duration };
  /** The longest that a call waits for a silent Redis; `'500ms'` by default. */
  redisTimeout?: Duration;
  /** A larger value is returned uncached. 16 MiB by default. */
  maxValueBytes?: number;
  /** `false` declares that no ambient state changes any answer. */
  context?: ContextOptions<Context> | false;
  /** Gives an ambient database transaction the effect of `transaction(fn)`. `false` declares that there is none. */
  transactions?: AmbientTransactions | false;
  /** Classes to know from boot, or `{ type, encode, decode }` for the likes of Decimal and ObjectId. */
  types?: readonly TypeOption[];
  /** `openTelemetry()` from `nestjs-xfetch/otel`. */
  telemetry?: Telemetry;
}
