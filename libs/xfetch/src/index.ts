export { XFETCH_QUEUE } from './bullmq/queue-connection.js';
export type { CustomType, TypeOption } from './codec/type-registry.js';
export type { CacheEvents, Counters, LoadCause } from './core/events.js';
export { XFetchTimeoutError } from './core/flight.js';
export type { AmbientTransactions } from './core/pod.js';
export { XFetchCached } from './nest/cached.decorator.js';
export { XFetchEvict } from './nest/evict.decorator.js';
export type { Inspection } from './nest/inspection.js';
export type {
  CachedOptions,
  ComputeOptions,
  ContextOptions,
  Duration,
  EntryOptions,
  EvictOptions,
  XFetchOptions,
} from './nest/options.js';
export { type XFetchAsyncOptions, XFetchCacheModule } from './nest/xfetch-cache.module.js';
export { type LookupOptions, XFetchCacheService } from './nest/xfetch-cache.service.js';
export type { RedisTarget } from './redis/connection.js';
export type { Health } from './telemetry/telemetry.js';
