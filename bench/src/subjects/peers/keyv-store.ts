import { Keyv, type KeyvStoreAdapter } from 'keyv';
import type { Setup } from '../subject.js';

/** node-redis writes a tick's commands together, which suits a flood. iovalkey has the shorter path for a lone call. */
async function adapter({ redisUrl, concurrent }: Setup): Promise<KeyvStoreAdapter> {
  return concurrent
    ? new (await import('@keyv/redis')).default(redisUrl)
    : new (await import('@keyv/valkey')).default(redisUrl, { useRedisSets: false });
}

export async function keyvOnRedis(setup: Setup): Promise<Keyv> {
  const store = await adapter(setup);
  return new Keyv({ store, useKeyPrefix: false, serialize: JSON.stringify, deserialize: JSON.parse });
}
