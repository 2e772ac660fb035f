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
