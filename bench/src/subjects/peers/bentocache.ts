import { BentoCache, bentostore } from 'bentocache';
import { memoryDriver } from 'bentocache/drivers/memory';
import { redisDriver } from 'bentocache/drivers/redis';
import { CAPACITY, keyBuilder, type Subject, tagsOf, TTL_MS } from '../subject.js';
import { type Hit, ioredis, peer } from './peer.js';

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
