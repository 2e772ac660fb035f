import { createCache } from 'async-cache-dedupe';
import { CAPACITY, type Subject, tagsOf, TTL_MS } from '../subject.js';
import { type Hit, ioredis, peer, withOneParameter } from './peer.js';

export function asyncCacheDedupe(hit: Hit): Subject {
  return peer(hit, hit === 'shared', (setup, method) =>
    withOneParameter(setup, method, (serialize, load) => {
      const cache = createCache({
        ttl: TTL_MS / 1000,
        storage:
          setup.tier === 'redis'
            ? { type: 'redis', options: { client: ioredis(setup), invalidation: method.tags } }
            : { type: 'memory', options: { size: CAPACITY, invalidation: method.tags } },
        transformer: hit === 'copy' ? { serialize: JSON.stringify, deserialize: JSON.parse } : undefined,
      });
      const references = method.tags ? (id: unknown): string[] => tagsOf(method, id) : undefined;
      return cache.define('call', { serialize, references }, load).call;
    }),
  );
}
