import { AsyncLocalStorage, AsyncResource } from 'node:async_hooks';
import type { Invalidation } from './store.js';

/** Made as the library loads, before any request, so it carries no AsyncLocalStorage state. */
const pristine = new AsyncResource('xfetch');

/** Runs `work` with no AsyncLocalStorage state: no request, tenant, transaction or span. */
export function inCleanContext<T>(work: () => T): T {
  // A child for each use, so that an `enterWith` in one cannot reach the next.
  return pristine.runInAsyncScope(() => new AsyncResource('xfetch').runInAsyncScope(work));
}

/** An open load or transaction. */
export class Scope {
  open = true;
  /** The identities and tags of the entries that were read inside. */
  reads: Set<string> | undefined = undefined;
  /** The last time at which all of them were known to be valid. */
  confirmedAt = Infinity;

  constructor(
    readonly parent: Scope | undefined,
    /** The key that is being loaded, or all the keys of a batch. */
    readonly loading: string | ReadonlySet<string> | undefined,
    /** For a transaction, the invalidations that wait for its end. */
    readonly deferred?: Invalidation[],
  ) {}

  /** Makes the load that this scope is part of depend on `tags`. */
  inherit(identity: string, tags: Iterable<string>, confirmedAt = Infinity): void {
    if (this.loading === undefined) return this.parent?.inherit(identity, tags, confirmedAt);
    if (!this.open) return;
    this.confirmedAt = Math.min(this.confirmedAt, confirmedAt);
    const reads = (this.reads ??= new Set()).add(identity);
    for (const tag of tags) reads.add(tag);
  }

  isLoading(key: string): boolean {
    const here = typeof this.loading === 'string' ? this.loading === key : this.loading?.has(key);
    return (this.open && here === true) || (this.parent?.isLoading(key) ?? false);
  }

  /** The waiting list of the outermost open transaction. */
  transaction(): Invalidation[] | undefined {
    return this.parent?.transaction() ?? (this.open ? this.deferred : undefined);
  }
}

/** Tracks scopes through `await`. On Node 20 that slows every promise in the process, so it is on only while needed. */
export class Scopes {
  private readonly storage = new AsyncLocalStorage<Scope>();
  private openCount = 0;

  current(): Scope | undefined {
    return this.openCount === 0 ? undefined : this.storage.getStore();
  }

  run<T>(scope: Scope, work: () => T): T {
    return scope.open ? this.storage.run(scope, work) : work();
  }

  /** Each call must be followed by `close`. */
  open(parent: Scope | undefined, loading: Scope['loading'], deferred?: Invalidation[]): Scope {
    this.openCount++;
    return new Scope(parent, loading, deferred);
  }

  close(scope: Scope): void {
    scope.open = false;
    if (--this.openCount === 0) this.storage.disable();
  }
}
