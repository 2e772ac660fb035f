import { BarePod, L1 } from '../../../../test/support/bare-pod.js';
import { ManualTime, settle } from '../../../../test/support/manual-time.js';
import type { RefreshJob } from './call.js';
import { MemoryStore } from './memory-store.js';

/** A pod whose jobs no worker ever takes. */
function abandonedPod(options: object) {
  const time = new ManualTime();
  const jobs: RefreshJob[] = [];
  const queue = { add: async (job: RefreshJob) => jobs.push(job) > 0, remove: () => void jobs.pop() };
  const pod = new BarePod({ store: new MemoryStore(time.clock(), L1), clock: time.clock(), queue });
  let loads = 0;
  return { time, jobs, read: pod.cached('count', { ttl: 30_000, ...options }, async () => ++loads) };
}

test('a takeover comes before expiry by a timer, however long the value could be served stale', async () => {
  const { time, jobs, read } = abandonedPod({ staleWhileRevalidate: '1h' });
  while (jobs.length === 0) {
    expect(await read()).toBe(1);
    await time.advance(20);
  }
  await time.advance(29_999 - time.now);
  expect(jobs).toEqual([]);
  expect(await read()).toBe(2);
});

test('a value that is already stale waits a second for a worker', async () => {
  const { time, jobs, read } = abandonedPod({ staleWhileRevalidate: '1h' });
  await read();
  await time.advance(60_000);
  expect(await read()).toBe(1);
  await settle();
  expect(jobs).toHaveLength(1);
  await time.advance(1000);
  expect(await read()).toBe(2);
});

/** Reads each key twice a second, on a pod that can refresh 16 at once. Gives the misses and the loads after filling. */
async function readCrowd(keys: number, fillMs: number, forMs: number) {
  const time = new ManualTime();
  const l1 = { ...L1, maxEntries: keys };
  const pod = new BarePod({ store: new MemoryStore(time.clock(), l1), clock: time.clock(), l1 });
  let loads = 0;
  const read = pod.cached('row', { ttl: 60_000 }, (_id: number) => time.sleep(250).then(() => loads++));
  while (time.now < forMs) {
    for (let id = 0; id < keys && id * fillMs <= time.now * keys; id++) void read(id);
    await settle();
    await time.advance(500);
  }
  return { misses: pod.engine.stats().row.misses - keys, loads: loads - keys };
}

test('a crowd of keys that expire together is refreshed in time, though that takes longer than the usual window', async () => {
  expect(await readCrowd(800, 0, 61_000)).toEqual({ misses: 0, loads: 800 });
});

test('the same keys, expiring at a steady rate, are not refreshed much earlier for being many', async () => {
  const { misses, loads } = await readCrowd(800, 60_000, 210_000);
  expect(misses).toBe(0);
  // Refreshed at the last moment, they would take 2,000 loads.
  expect(loads).toBeLessThan(2000 * 1.3);
});
