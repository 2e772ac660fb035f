import { Loader, RedisCache } from 'layered-loader';
import { CAPACITY, type Setup, type Subject, TTL_MS } from '../subject.js';
import { ioredis, peer, withOneParameter } from './peer.js';

export function layeredLoader(cacheType: 'fifo-map' | 'fifo-object'): Subject {
  return peer('shared', false, (setup, method) =>
    withOneParameter(setup, method, (toKey, load) => {
      const loader = new Loader<unknown, unknown>({
        ...(setup.tier === 'redis'
          ? { asyncCache: layeredRedis(setup) }
          : {
              inMemoryCache: {
                cacheType,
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
