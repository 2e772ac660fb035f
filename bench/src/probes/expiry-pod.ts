// A pod whose first values all expire at one instant, and whose later ones outlive the run.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { XFetchCached } from '../../../dist/esm/index.js';
import { TTL_MS } from '../subjects/subject.js';
import { boot, type ModuleOptions, type Pod, total } from '../subjects/xfetch.js';
import { type Row, row } from '../values.js';

export interface Refreshes {
  ids: number[];
  firstAt: number;
  peakConcurrency: number;
}

export interface Reads {
  reads: number;
  /** Reads that went to Redis, or joined or began a load. */
  waited: number;
  misses: number;
  /** When the last key was first seen with its new value. */
  allFreshAt: number;
  slowestMs: number;
}

const ORIGIN_MS = 2;
const SLICES = 10;
const refreshes: Refreshes = { ids: [], firstAt: Number.MAX_SAFE_INTEGER, peakConcurrency: 0 };
let pod: Pod<Catalogue>;
let filling = false;
let expiresAt = 0;
let running = 0;

type Versioned = Row & { fresh: boolean };

@Injectable()
class Catalogue {
  @XFetchCached({ ttl: (result: Versioned) => (result.fresh ? TTL_MS : expiresAt - Date.now()) })
  async find(id: number): Promise<Versioned> {
    const fresh = !filling;
    if (fresh) {
      refreshes.ids.push(id);
      refreshes.firstAt = Math.min(refreshes.firstAt, Date.now());
      refreshes.peakConcurrency = Math.max(refreshes.peakConcurrency, running + 1);
    }
    running++;
    await sleep(ORIGIN_MS);
    running--;
    return { ...row(id), fresh };
  }
}

export async function open(options: ModuleOptions): Promise<void> {
  pod = await boot(Catalogue, options);
}

/** Stores every key, 100 at a time, and gives the instant at which they expire. */
export async function fill(keys: number, ttlMs: number): Promise<number> {
  expiresAt = Date.now() + ttlMs;
  filling = true;
  for (let first = 0; first < keys; first += 100) {
    await Promise.all(Array.from({ length: 100 }, (_, index) => pod.provider.find(first + index)));
  }
  filling = false;
  assert.ok(expiresAt - Date.now() > ttlMs / 2, 'filling the cache took over half of the TTL');
  return expiresAt;
}

/** Reads each key once every `periodMs`, never waiting for an answer, until all are new and the old have expired. */
export async function read(keys: number, periodMs: number): Promise<Reads> {
  const result = { reads: 0, allFreshAt: 0, slowestMs: 0 };
  const before = { l1Hits: total(pod.cache, 'l1Hits'), misses: total(pod.cache, 'misses') };
  const fresh = new Set<number>();
  let answered = 0;
  const start = Date.now();
  for (let slice = 0; Date.now() < expiresAt + 1000 || fresh.size < keys; slice++) {
    assert.ok(Date.now() < expiresAt + 30_000, `${keys - fresh.size} keys never got a new value`);
    const askedAt = performance.now();
    for (let id = slice % SLICES; id < keys; id += SLICES) {
      result.reads++;
      // A rejection ends the process, and with it the suite.
      void pod.provider.find(id).then((value) => {
        assert.equal(value.id, id);
        answered++;
        result.slowestMs = Math.max(result.slowestMs, performance.now() - askedAt);
        if (value.fresh && fresh.size < fresh.add(id).size) result.allFreshAt = Date.now();
      });
    }
    await sleep(Math.max(0, start + ((slice + 1) * periodMs) / SLICES - Date.now()));
  }
  for (; answered < result.reads; await sleep(10))
    assert.ok(Date.now() < expiresAt + 30_000, 'a read was never answered');
  const waited = result.reads - (total(pod.cache, 'l1Hits') - before.l1Hits);
  return { ...result, waited, misses: total(pod.cache, 'misses') - before.misses };
}

export function refreshed(): Refreshes {
  return refreshes;
}
