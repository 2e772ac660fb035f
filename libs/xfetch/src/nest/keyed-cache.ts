import { setMaxListeners } from 'node:events';
import { keyIdentity, variantKey } from '../codec/cache-key.js';
import { KeyWriter } from '../codec/canonical.js';
import { CodecError } from '../codec/codec-error.js';
import { Batch, type BatchLoader } from '../core/batch.js';
import type { Source } from '../core/call.js';
import type { Entry } from '../core/entry.js';
import { EntryIndex } from '../core/entry-index.js';
import type { Reader } from '../core/reader.js';
import type { Engine } from './engine.js';
import { checkEntryOptions, EntrySettings, isReadonly, usesContext, versionOf } from './entry-settings.js';
import { KeyCall, type KeyLoader } from './key-call.js';
import { checkFunction, checkStrings, refuse } from './option-checks.js';
import type { ComputeOptions } from './options.js';

/** The name of the service's entries in `stats()` and metrics. */
export const SERVICE_NAME = 'XFetchCacheService';
const GET_OR_COMPUTE = `${SERVICE_NAME}.getOrCompute`;
const GET_OR_COMPUTE_MANY = `${SERVICE_NAME}.getOrComputeMany`;
const WITH_SIGNAL = ['signal'];
const NO_LOADER: KeyLoader = () => Promise.reject(new Error('This call has no loader'));

/** The entries that are named by a string key. */
export class KeyedCache {
  private readonly source: Source;
  private readonly index: EntryIndex;
  private readonly reader: Reader;

  constructor(private readonly engine: Engine) {
    this.source = engine.sourceOf(SERVICE_NAME);
    this.index = new EntryIndex(new KeyWriter(engine.types));
    this.reader = engine.cache.reader;
  }

  getOrCompute(key: string, loader: (signal: AbortSignal) => unknown, options: ComputeOptions): Promise<unknown> {
    if (typeof key !== 'string') refuse(GET_OR_COMPUTE, 'key', key, 'a string');
    checkLoad(GET_OR_COMPUTE, loader, options);
    return this.hit(key, options) ?? this.compute(key, loader, options);
  }

  getOrComputeMany(keys: readonly string[], loader: BatchLoader, options: ComputeOptions): Promise<unknown[]> {
    checkStrings(GET_OR_COMPUTE_MANY, 'keys', keys);
    checkLoad(GET_OR_COMPUTE_MANY, loader, options);
    const hits = keys.map((key) => this.hit(key, options));
    const missing = new Set(keys.filter((_, i) => !hits[i]));
    const reads = missing.size > 0 ? this.computeMany(missing, loader, options) : undefined;
    return Promise.all(hits.map((hit, i) => hit ?? reads!.get(keys[i])!));
  }

  /** A call that is only looked at or stored under. */
  callOf(method: string, key: string, options: ComputeOptions): KeyCall {
    const where = `${SERVICE_NAME}.${method}`;
    if (typeof key !== 'string') refuse(where, 'key', key, 'a string');
    checkEntryOptions(where, options, []);
    return this.build(key, new EntrySettings(where, options, this.engine.defaults), NO_LOADER);
  }

  private hit(key: string, options: ComputeOptions): Promise<unknown> | undefined {
    const entry = this.find(key, options);
    return entry && this.reader.hit(entry, isReadonly(options, this.engine.defaults));
  }

  private find(key: string, options: ComputeOptions): Entry | undefined {
    const { defaults, contexts } = this.engine;
    const version = versionOf(options, defaults);
    const hooks = usesContext(options, defaults) ? contexts.hooks : undefined;
    if (!hooks)
      return version === '' ? (this.index.findSimple(key) ?? this.index.find([key])) : this.index.find([version, key]);
    try {
      return this.index.find([hooks.capture(), version, key]);
    } catch (error) {
      // `build` fails in the same way, and can say whose fault it is.
      if (error instanceof CodecError) return undefined;
      throw error;
    }
  }

  private compute(key: string, loader: (signal: AbortSignal) => unknown, options: ComputeOptions): Promise<unknown> {
    const settings = new EntrySettings(GET_OR_COMPUTE, options, this.engine.defaults);
    const load: KeyLoader = (attempt) => Promise.resolve(loader(attempt.signalFor(loader.length > 0)));
    return this.reader.read(this.build(key, settings, load), options.signal);
  }

  private computeMany(keys: Set<string>, loader: BatchLoader, options: ComputeOptions): Map<string, Promise<unknown>> {
    const settings = new EntrySettings(GET_OR_COMPUTE_MANY, options, this.engine.defaults);
    const batch = new Batch(this.engine.cache.pod.scopes, keys, async (missing, signal) => {
      const values = await loader(missing, signal);
      return checkBatch(values);
    });
    const load: KeyLoader = (attempt, call) => batch.load(call.userKey, call, attempt);
    const signal = options.signal && forManyListeners(options.signal);
    // A throw must not end the loop: the loader waits until it has heard from every key.
    const readOrReject = async (call: KeyCall): Promise<unknown> => this.reader.read(call, signal);

    const reads = new Map<string, Promise<unknown>>();
    for (const key of keys) {
      const call = this.build(key, settings, load);
      const parked = (call.parked = (): void => batch.parked(key));
      const read = readOrReject(call);
      read.then(parked, parked);
      reads.set(key, read);
    }
    return reads;
  }

  private build(userKey: string, settings: EntrySettings, load: KeyLoader): KeyCall {
    const { version } = settings;
    const context = this.engine.contexts.current(settings.usesContext);
    const identity = keyIdentity(userKey);
    const key = variantKey(identity, version, context.text);
    const versioned = version === '' ? [userKey] : [version, userKey];
    const { index, slot } = this.index.placeOf(context.text === '' ? versioned : [context.value, version, userKey]);
    return new KeyCall({ key, identity, source: this.source, index, slot }, userKey, settings, context, load);
  }
}

function checkLoad(where: string, loader: unknown, options: ComputeOptions): void {
  checkFunction(where, 'loader', loader);
  checkEntryOptions(where, options, WITH_SIGNAL);
  const { signal } = options;
  if (signal === undefined) return;
  if (typeof signal?.throwIfAborted !== 'function') refuse(where, 'signal', signal, 'an AbortSignal');
  signal.throwIfAborted();
}

/** A Map with keys of another type would be cached as all `undefined`. */
function checkBatch(values: ReadonlyMap<string, unknown>): ReadonlyMap<string, unknown> {
  const isMap = typeof values?.get === 'function' && typeof values.keys === 'function';
  if (!isMap) throw new TypeError(`${GET_OR_COMPUTE_MANY}: the loader must resolve to a Map from keys to values`);
  for (const key of values.keys()) {
    if (typeof key !== 'string') refuse(GET_OR_COMPUTE_MANY, "each key of the loader's Map", key, 'a string');
  }
  return values;
}

/** Each key listens, which on the caller's own signal would set off Node's warning of a leak. */
function forManyListeners(signal: AbortSignal): AbortSignal {
  const follower = AbortSignal.any([signal]);
  setMaxListeners(0, follower);
  return follower;
}
