// Replays a trace of keys through the library and through an LRU of the same size.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { XFetchCached } from '../../../dist/esm/index.js';
import { boot, total } from '../subjects/xfetch.js';

@Injectable()
class Echo {
  @XFetchCached({ ttl: '1h', beta: 0 })
  async find(id: number): Promise<number> {
    return id;
  }
}

/** Hit ratios in percent, from an empty cache. The file holds big-endian int32 keys, xz-compressed. */
export async function replay(
  path: string,
  maxEntries: number,
  maxReads: number,
): Promise<{ xfetch: number; LRU: number }> {
  const trace = execFileSync('xz', ['--decompress', '--stdout', '--', path], { maxBuffer: 2 ** 30 });
  const reads = Math.min(maxReads, trace.length / 4);
  const { provider, cache } = await boot(Echo, { redis: false, l1: { maxEntries } });
  const lru = new LRUCache<number, true>({ max: maxEntries });
  let lruHits = 0;
  for (let index = 0; index < reads; index++) {
    const id = trace.readInt32BE(4 * index);
    if (lru.get(id)) lruHits++;
    else lru.set(id, true);
    assert.equal(await provider.find(id), id);
    if (index % 1000 === 0) await nextTurn();
  }
  assert.equal(total(cache, 'l1Hits', 'l2Hits', 'misses'), reads);
  return { xfetch: (100 * total(cache, 'l1Hits')) / reads, LRU: (100 * lruHits) / reads };
}
