import { setMaxListeners } from 'node:events';
import type { Attempt, Call } from './call.js';
import type { Clock } from './clock.js';
import type { Entry } from './entry.js';
import type { Scope } from './scope.js';

/** Without a `timeout`, how long a load may hold others back. */
export const HOLD_MS = 60_000;

/** A load, or a wait for one, took longer than its `timeout`. */
export class XFetchTimeoutError extends Error {
  override readonly name = 'XFetchTimeoutError';

  constructor(source: string, timeoutMs: number) {
    super(`${source} did not answer within its timeout of ${timeoutMs} ms`);
  }
}

/** `value` belongs to the caller that began the flight. Others take theirs from `entry`, when there is one. */
export type Outcome =
  | { readonly kind: 'found' | 'loaded'; readonly flight: Flight; readonly value: unknown; readonly entry: Entry }
  | { readonly kind: 'private'; readonly flight: Flight; readonly value: unknown }
  | { readonly kind: 'error'; readonly flight: Flight; readonly error: unknown };

const neverAborted = new AbortController().signal;
setMaxListeners(0, neverAborted);

/** One attempt to get a key, from the store or the origin. */
export class Flight implements Attempt {
  /** The ledger's tick and the time when the attempt last set out. It reflects every invalidation before them. */
  since = 0;
  confirmedAt = 0;
  /** The expired entry that the store still had, and the tick when it was asked for. `since` may have moved on. */
  stale: { readonly entry: Entry; readonly since: number } | undefined = undefined;
  /** All tags that the result depends on, as far as they are known. */
  tags: readonly string[];
  strayed = false;
  aborted: { readonly reason: unknown } | undefined = undefined;
  private controller: AbortController | undefined = undefined;
  private onAbort: ((reason: unknown) => void) | undefined = undefined;

  constructor(
    readonly call: Call,
    /** The load that this one is nested in. */
    readonly parent: Scope | undefined,
    readonly timeoutMs: number,
    /** Whether all of its callers might leave. */
    private readonly cancellable: boolean,
  ) {
    this.tags = call.tags;
  }

  get holdMs(): number {
    return this.timeoutMs === Infinity ? HOLD_MS : this.timeoutMs;
  }

  signalFor(declaresParameter: boolean): AbortSignal {
    if (!declaresParameter && !this.canAbort) return neverAborted;
    this.controller ??= new AbortController();
    if (this.aborted) this.controller.abort(this.aborted.reason);
    return this.controller.signal;
  }

  abort(reason: unknown): void {
    if (this.aborted) return;
    this.aborted = { reason };
    this.onAbort?.(reason);
    this.controller?.abort(reason);
  }

  /** Follows `load`, but rejects on an abort or timeout even if the load ignores its signal. */
  bound(load: Promise<unknown>, clock: Clock): Promise<unknown> {
    if (!this.canAbort) return load;
    const { timeoutMs } = this;
    const cancel =
      timeoutMs === Infinity
        ? undefined
        : clock.after(timeoutMs, () => this.abort(new XFetchTimeoutError(this.call.source.name, timeoutMs)), true);
    return new Promise((resolve, reject) => {
      this.onAbort = reject;
      if (this.aborted) reject(this.aborted.reason);
      load.then(resolve, reject);
    }).finally(cancel);
  }

  get canAbort(): boolean {
    return this.cancellable || this.timeoutMs !== Infinity;
  }
}
