import { EventEmitter } from 'node:events';

/** Why the origin is asked: a reader is waiting, or a refresh runs on a worker, in-process, or in a worker's place. */
export type LoadCause = 'miss' | 'worker' | 'local' | 'takeover';

/** Totals for one name on this pod, since boot. */
export class Counters {
  l1Hits = 0;
  l2Hits = 0;
  /** Loads that a reader waited for. */
  misses = 0;
  /** Calls that shared another call's read or load. */
  joined = 0;
  workerRefreshes = 0;
  localRefreshes = 0;
  /** Refreshes that ran here because no worker began in time. */
  takeovers = 0;
  /** Refreshes that had not ended when their entry expired. */
  lateRefreshes = 0;
  staleServes = 0;
  /** Loads that failed or timed out. */
  errors = 0;
  queueWaitMs = 0;
  computeMs = 0;
}

/** No event holds a key, an argument or a value. */
export interface CacheEvents {
  /** The origin answered. */
  load: { name: string; cause: LoadCause; computeMs: number; queueWaitMs: number };
  /** A load failed or timed out. */
  failure: { name: string; cause: LoadCause; error: unknown };
  /** An expired value was served. */
  stale: { name: string; reason: 'revalidating' | 'error' };
  /** An entry expired before its refresh ended. */
  late: { name: string };
  /** Redis was lost or regained. */
  redis: { state: 'up' | 'down' };
  /** Something that an operator should read. The module logs these, at most once a minute for each topic. */
  notice: { level: 'log' | 'warn' | 'error'; topic: string; message: string };
}

export class Events {
  private readonly emitter = new EventEmitter().setMaxListeners(0);

  /** Returns the function that removes the listener. */
  on<Name extends keyof CacheEvents>(name: Name, listener: (event: CacheEvents[Name]) => unknown): () => void {
    // A listener that throws or rejects must not fail the call that it was told of.
    const guarded = (event: CacheEvents[Name]): void => {
      new Promise((resolve) => resolve(listener(event))).catch((error: unknown) => {
        if (name !== 'notice')
          this.notice('error', `listener ${name}`, `A '${name}' listener threw ${describe(error)}`);
      });
    };
    this.emitter.on(name, guarded);
    return () => void this.emitter.off(name, guarded);
  }

  emit<Name extends keyof CacheEvents>(name: Name, event: CacheEvents[Name]): void {
    this.emitter.emit(name, event);
  }

  notice(level: CacheEvents['notice']['level'], topic: string, message: string): void {
    this.emit('notice', { level, topic, message });
  }
}

/** Names a user's error for a log. Its message is left out, as it may quote arguments or rows. */
export function describe(error: unknown): string {
  if (typeof error !== 'object' || error === null) return `a ${typeof error}`;
  const { name, code } = error as { name?: unknown; code?: unknown };
  return `${typeof name === 'string' ? name : 'an object'}${typeof code === 'string' ? ` (${code})` : ''}`;
}

/** Puts loads into traces. */
export interface Tracer {
  /** The current span, in a form that can travel with a job. */
  capture(): Record<string, string> | undefined;
  /** Runs a load in a span of its own, linked to the read that `link` was captured in. */
  span<T>(name: string, cause: LoadCause, link: Record<string, string> | undefined, load: () => Promise<T>): Promise<T>;
}
