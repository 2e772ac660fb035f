import { createCache } from 'cache-manager';
import { keyBuilder, type Subject, TTL_MS } from '../subject.js';
import { keyvOnRedis } from './keyv-store.js';
import { peer } from './peer.js';

export function cacheManager(): Subject {
  return peer('shared', false, async (setup, method) => {
    const cache = createCache({ ttl: TTL_MS, stores: setup.tier === 'redis' ? [await keyvOnRedis(setup)] : undefined });
    cache.stores[0].useKeyPrefix = false;
    const toKey = keyBuilder(setup, method);
    return (a, b, c) => cache.wrap(toKey(a, b, c), () => method.load(a, b, c));
  });
}
