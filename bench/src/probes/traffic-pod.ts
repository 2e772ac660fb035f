// A pod on default settings, with its own worker.
import assert from 'node:assert/strict';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { XFetchCached } from '../../../dist/esm/index.js';
import { TTL_MS } from '../subjects/subject.js';
import { boot, type Pod, total } from '../subjects/xfetch.js';
import { type Row, row } from '../values.js';

export interface Counts {
  loads: number;
  l1Hits: number;
  l2Hits: number;
}

let pod: Pod<Catalogue>;
let loads = 0;

async function load(id: number, ms: number): Promise<Row> {
  loads++;
  await sleep(ms);
  return row(id);
}

@Injectable()
class Catalogue {
  @XFetchCached(TTL_MS)
  async lasting(id: number): Promise<Row> {
    return load(id, 1);
  }

  /** Slow enough for every pod to miss before the first has stored. */
  @XFetchCached(TTL_MS)
  async slow(id: number): Promise<Row> {
    return load(id, 100);
  }

  @XFetchCached('4s')
  async expiring(id: number): Promise<Row> {
    return load(id, 5);
  }
}

export async function open(redis: string, namespace: string): Promise<void> {
  pod = await boot(Catalogue, { redis, namespace });
}

/** Reads the keys one at a time, so that no two share a batch. */
export async function read(method: keyof Catalogue, firstId: number, count: number, passes = 1): Promise<void> {
  for (let pass = 0; pass < passes; pass++) {
    for (let id = firstId; id < firstId + count; id++) assert.equal((await pod.provider[method](id)).id, id);
    // Hits alone would starve the heartbeat, without which L1 is not trusted.
    await nextTurn();
  }
}

export async function invalidate(firstId: number, count: number): Promise<void> {
  for (let id = firstId; id < firstId + count; id++) {
    assert.equal(await pod.cache.invalidateCall(pod.provider, 'lasting', id), true);
  }
}

/** Reads each expiring key 20 times a second. */
export async function keepHot(count: number, ms: number): Promise<void> {
  for (const end = Date.now() + ms; Date.now() < end; await sleep(50)) await read('expiring', 0, count);
}

export function counts(): Counts {
  return { loads, l1Hits: total(pod.cache, 'l1Hits'), l2Hits: total(pod.cache, 'l2Hits') };
}
