import { Injectable } from '@nestjs/common';
import { keyIdentity, userTag } from '../codec/cache-key.js';
import type { CacheEvents, Counters } from '../core/events.js';
import type { Invalidator } from '../core/invalidator.js';
import type { Health } from '../telemetry/telemetry.js';
import type { CachedMethod } from './cached-method.js';
import { inspect, type Inspection } from './inspection.js';
import { KeyedCache, SERVICE_NAME } from './keyed-cache.js';
import type { AsyncMethod } from './method-wrapping.js';
import { checkFunction, checkStrings, refuse } from './option-checks.js';
import type { ComputeOptions, EntryOptions } from './options.js';
import { Runtime } from './runtime.js';

type AsyncMethodName<Provider> = {
  [Name in keyof Provider]: Provider[Name] extends AsyncMethod ? Name : never;
}[keyof Provider];

type ArgumentsOf<Method> = Method extends (...args: infer Args) => unknown ? Args : never;

/** Which of a key's entries is meant. */
export type LookupOptions = Pick<EntryOptions, 'version' | 'context' | 'readonly'>;

const NO_OPTIONS = {};
const EVENTS: Record<keyof CacheEvents, 0> = { load: 0, failure: 0, stale: 0, late: 0, redis: 0, notice: 0 };

/**
 * The cache, for code that a decorator does not suit. Invalidations span every context and version. They resolve to
 * `true` once Redis has them, and to `false` while an outage or a transaction holds them.
 */
@Injectable()
export class XFetchCacheService {
  private readonly keyed: KeyedCache;
  private readonly invalidator: Invalidator;

  constructor(private readonly runtime: Runtime) {
    this.keyed = new KeyedCache(runtime.engine);
    this.invalidator = runtime.engine.cache.invalidator;
  }

  /** The value of `key`, from the cache or else from one run of `loader` on one pod. */
  getOrCompute<T>(
    key: string,
    loader: (signal: AbortSignal) => PromiseLike<T> | T,
    options: ComputeOptions<NoInfer<T>> = NO_OPTIONS,
  ): Promise<T> {
    try {
      return this.keyed.getOrCompute(key, loader, options) as Promise<T>;
    } catch (error) {
      return Promise.reject(error);
    }
  }

  /** The values of `keys`, in order, with one run of `loader` for the missing ones. One that it omits is `undefined`. */
  async getOrComputeMany<T>(
    keys: readonly string[],
    loader: (missingKeys: string[], signal: AbortSignal) => Promise<ReadonlyMap<string, T>>,
    options: ComputeOptions<NoInfer<T> | undefined> = NO_OPTIONS,
  ): Promise<(T | undefined)[]> {
    return this.keyed.getOrComputeMany(keys, loader, options) as Promise<(T | undefined)[]>;
  }

  /** `undefined` for a miss, so that a cached `undefined` is `{ value: undefined }`. */
  async get<T = unknown>(key: string, options: LookupOptions = NO_OPTIONS): Promise<{ value: T } | undefined> {
    const found = await this.runtime.engine.cache.reader.peek(this.keyed.callOf('get', key, options));
    return found as { value: T } | undefined;
  }

  /** Invalidates `key` and stores `value`. When it resolves to `false`, only the invalidation follows. */
  async set<T>(key: string, value: T, options: EntryOptions<NoInfer<T>, [key: string]> = NO_OPTIONS): Promise<boolean> {
    return this.invalidator.set(this.keyed.callOf('set', key, options), value);
  }

  async invalidate(...keys: string[]): Promise<boolean> {
    checkStrings(`${SERVICE_NAME}.invalidate`, 'keys', keys);
    return this.invalidator.invalidate(keys.map(keyIdentity));
  }

  async invalidateTags(...tags: string[]): Promise<boolean> {
    checkStrings(`${SERVICE_NAME}.invalidateTags`, 'tags', tags);
    return this.invalidator.invalidate(tags.map(userTag));
  }

  /** Invalidates what `provider[method](...args)` cached. */
  async invalidateCall<Provider extends object, Name extends AsyncMethodName<Provider>>(
    provider: Provider,
    method: Name,
    ...args: ArgumentsOf<Provider[Name]>
  ): Promise<boolean> {
    const methods = this.methodsOf('invalidateCall', provider, method);
    return this.invalidator.invalidate(methods.map((cached) => cached.identityOf(args)));
  }

  /** Invalidates everything in the namespace. */
  clear(): Promise<boolean> {
    return this.invalidator.invalidate('all');
  }

  /** Inside `work`, reads bypass the cache and invalidations wait for its end. Wrap it around the database's own. */
  async transaction<T>(work: () => Promise<T>): Promise<T> {
    checkFunction(`${SERVICE_NAME}.transaction`, 'its argument', work);
    return this.invalidator.transaction(work);
  }

  /** This pod's totals since boot, for each cached method and for the service. */
  stats(): Record<string, Counters> {
    return this.runtime.engine.stats();
  }

  /** As of the last heartbeat. */
  health(): Health {
    return this.runtime.health();
  }

  /** Returns the function that removes the listener. */
  on<Name extends keyof CacheEvents>(name: Name, listener: (event: CacheEvents[Name]) => unknown): () => void {
    const where = `${SERVICE_NAME}.on`;
    if (!Object.hasOwn(EVENTS, name)) refuse(where, 'name', name, `one of ${Object.keys(EVENTS).join(', ')}`);
    checkFunction(where, 'listener', listener);
    return this.runtime.events.on(name, listener);
  }

  async inspect(key: string, options: LookupOptions = NO_OPTIONS): Promise<Inspection> {
    return inspect(this.runtime, this.keyed.callOf('inspect', key, options));
  }

  /** The entry that `provider[method](...args)` would read in the current context. */
  async inspectCall<Provider extends object, Name extends AsyncMethodName<Provider>>(
    provider: Provider,
    method: Name,
    ...args: ArgumentsOf<Provider[Name]>
  ): Promise<Inspection> {
    return inspect(this.runtime, this.methodsOf('inspectCall', provider, method)[0].callOf(provider, args));
  }

  /** Takes no more jobs, begins no more refreshes, and waits up to 6 s for those that are running. */
  drain(): Promise<void> {
    return this.runtime.drain();
  }

  /** More than one when a cached method overrides another. */
  private methodsOf(caller: string, provider: object, method: PropertyKey): CachedMethod[] {
    const where = `${SERVICE_NAME}.${caller}`;
    const all = typeof provider === 'object' && provider !== null && this.runtime.registry.methodsOf(provider);
    if (!all) {
      const given =
        typeof provider === 'function' ? `the class ${provider.name}` : 'one that this app does not provide';
      throw new TypeError(`${where}: provider must be an injected instance with cached methods, not ${given}`);
    }
    const methods = [...all.values()].filter(({ declaration }) => declaration.property === method);
    if (methods.length > 0) return methods;
    return refuse(where, 'method', method, `a method of ${provider.constructor.name} with @XFetchCached`);
  }
}
