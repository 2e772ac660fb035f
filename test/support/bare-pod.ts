import { TypeRegistry } from '../../libs/xfetch/src/codec/type-registry.js';
import { Cache } from '../../libs/xfetch/src/core/cache.js';
import type { RefreshJob } from '../../libs/xfetch/src/core/call.js';
import { Events } from '../../libs/xfetch/src/core/events.js';
import type { PodSettings } from '../../libs/xfetch/src/core/pod.js';
import { CachedMethod } from '../../libs/xfetch/src/nest/cached-method.js';
import { Engine } from '../../libs/xfetch/src/nest/engine.js';
import { runJob } from '../../libs/xfetch/src/nest/job-runner.js';
import type { CachedOptions, ContextOptions } from '../../libs/xfetch/src/nest/options.js';

export const MAX_STALENESS_MS = 1000;
export const L1 = { maxEntries: 1000, maxBytes: 2 ** 24, maxStalenessMs: MAX_STALENESS_MS };

/** The cache and its decorated methods without a Nest app, on a store and a clock that a simulation drives. */
export class BarePod {
  readonly cache: Cache;
  readonly engine: Engine;
  readonly methods = new Map<string, CachedMethod>();

  constructor(settings: Pick<PodSettings, 'store' | 'clock'> & Partial<PodSettings>, context?: ContextOptions) {
    const defaults = { events: new Events(), l1: L1, maxValueBytes: 2 ** 24, localConcurrency: 16 };
    this.cache = new Cache({ ...defaults, isAnswer: () => false, ...settings });
    this.engine = new Engine(this.cache, { context, defaults: {}, types: new TypeRegistry([]) } as any);
  }

  cached<Args extends unknown[], T>(name: string, options: CachedOptions, original: (...args: Args) => Promise<T>) {
    const declaration = { where: name, property: name, original: original as any, options, parameterTypes: [] };
    const method = new CachedMethod(this.engine, declaration, this, name);
    this.methods.set(name, method);
    return (...args: Args) => method.call(this, args) as Promise<T>;
  }

  runJob(job: RefreshJob) {
    return runJob({ engine: this.engine, methodNamed: (name: string) => this.methods.get(name) } as any, job);
  }
}
