import { Cacheable, createKeyv } from 'cacheable';
import { keyBuilder, type Subject, tagsOf, TTL_MS } from '../subject.js';
import { keyvOnRedis } from './keyv-store.js';
import { type Hit, peer } from './peer.js';

export function cacheable(hit: Hit): Subject {
  return peer(hit, true, async (setup, method) => {
    const primary = setup.tier === 'redis' ? await keyvOnRedis(setup) : createKeyv({ useClone: hit === 'copy' });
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
