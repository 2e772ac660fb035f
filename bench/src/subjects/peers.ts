// README.md says why each of these settings is the peer's fastest fair one.
import KeyvValkey from '@keyv/valkey';
import KeyvRedis from '@keyv/redis';
import { createCache as createDedupe } from 'async-cache-dedupe';
import { BentoCache, bentostore } from 'bentocache';
import { memoryDriver } from 'bentocache/drivers/memory';
import { redisDriver } from 'bentocache/drivers/redis';
import { createCache } from 'cache-manager';
import { Cacheable, createKeyv } from 'cacheable';
import { Redis } from 'ioredis';
import { Keyv } from 'keyv';
import { Loader, RedisCache } from 'layered-loader';
import type { Call } from '../keys.js';
import { CAPACITY, keyBuilder, type Method, type Setup, type Subject, tagsOf, TTL_MS } from './subject.js';

type Hit = Subject['hit'];

function peer(hit: Hit, tags: boolean, define: (setup: Setup, method: Method) => Call): Subject {
  return { hit, tags, open: async (setup, methods) => ({ calls: methods.map((method) => define(setup, method)) }) };
}

function ioredis(setup: Setup): Redis {
  return new Redis(setup.redisUrl, { enableAutoPipelining: setup.concurrent });
}

function keyvOnRedis(setup: Setup): Keyv {
  const store = process.env.KV
    ? new KeyvRedis(setup.redisUrl)
    : new KeyvValkey(setup.redisUrl, { enableAutoPipelining: setup.concurrent, useRedisSets: false });
  return new Keyv({ store, useKeyPrefix: false, serialize: JSON.stringify, deserialize: JSON.parse });
}

export function cacheManager(): Subject {
  return peer('shared', false, (setup, method) => {
    const cache = createCache({ ttl: TTL_MS, stores: setup.tier === 'redis' ? [keyvOnRedis(setup)] : undefined });
    cache.stores[0].useKeyPrefix = false;
    const toKey = keyBuilder(setup, method);
    return (a, b, c) => cache.wrap(toKey(a, b, c), () => method.load(a, b, c));
  });
}

export function cacheable(hit: Hit): Subject {
  return peer(hit, true, (setup, method) => {
    const primary = setup.tier === 'redis' ? keyvOnRedis(setup) : createKeyv({ useClone: hit === 'copy' });
    primary.useKeyPrefix = false;
    const cache = new Cacheable({ primary, ttl: TTL_MS, tags: method.tags });
    const toKey = keyBuilder(setup, method);
    return (a, b, c) =>
      cache.getOrSet(
        toKey(a, b, c),
        () => method.load(a, b, c),
        method.tags ? { tags: tagsOf(method, a, b, c) } : undefined,
      );
  });
}

export function bentoCache(hit: Hit): Subject {
  return peer(hit, true, (setup, method) => {
    const store =
      setup.tier === 'redis'
        ? bentostore().useL2Layer(redisDriver({ connection: ioredis(setup) }))
        : bentostore().useL1Layer(memoryDriver({ maxItems: CAPACITY, serialize: hit === 'copy' }));
    const cache = new BentoCache({ default: 'store', stores: { store }, ttl: TTL_MS }).use();
    const toKey = keyBuilder(setup, method);
    return method.tags
      ? (a, b, c) =>
          cache.getOrSet({ key: toKey(a, b, c), factory: () => method.load(a, b, c), tags: tagsOf(method, a, b, c) })
      : (a, b, c) => cache.getOrSet({ key: toKey(a, b, c), factory: () => method.load(a, b, c) });
  });
}

/** Fits a method to a cache that passes one parameter to its key function and its loader. */
function withOneParameter(
  setup: Setup,
  method: Method,
  define: (toKey: (parameter: unknown) => string, load: Call) => Call,
): Call {
  const toKey = keyBuilder(setup, method);
  if (method.key !== 'arguments') return define(toKey, method.load);
  const call = define(
    (args) => toKey(...(args as unknown[])),
    (args) => method.load(...(args as unknown[])),
  );
  return (...args) => call(args);
}

export function asyncCacheDedupe(hit: Hit): Subject {
  return peer(hit, hit === 'shared', (setup, method) =>
    withOneParameter(setup, method, (serialize, load) => {
      const cache = createDedupe({
        ttl: TTL_MS / 1000,
        storage:
          setup.tier === 'redis'
            ? { type: 'redis', options: { client: ioredis(setup) } }
            : { type: 'memory', options: { size: CAPACITY, invalidation: method.tags } },
        transformer: hit === 'copy' ? { serialize: JSON.stringify, deserialize: JSON.parse } : undefined,
      });
      const references = method.tags ? (id: unknown): string[] => tagsOf(method, id) : undefined;
      return cache.define('call', { serialize, references }, load).call;
    }),
  );
}

export function layeredLoader(): Subject {
  return peer('shared', false, (setup, method) =>
    withOneParameter(setup, method, (toKey, load) => {
      const loader = new Loader<unknown, unknown>({
        ...(setup.tier === 'redis'
          ? { asyncCache: layeredRedis(setup) }
          : {
              inMemoryCache: {
                cacheType: (process.env.LL as 'fifo-map') ?? 'fifo-map',
                maxItems: CAPACITY,
                ttlInMsecs: TTL_MS,
              },
            }),
        cacheKeyFromLoadParamsResolver: toKey,
        dataSourceGetOneFn: load,
      });
      return loader.get.bind(loader);
    }),
  );
}

export function layeredRedis<Value>(setup: Setup): RedisCache<Value> {
  return new RedisCache(ioredis(setup), { json: true, prefix: 'l', ttlInMsecs: TTL_MS });
}
