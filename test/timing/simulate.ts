import type { RefreshJob } from '../../libs/xfetch/src/core/call.js';
import { MemoryStore } from '../../libs/xfetch/src/core/memory-store.js';
import { BarePod, L1 } from '../support/bare-pod.js';
import { ManualTime, seededRandom, settle } from '../support/manual-time.js';

export interface Workload {
  readsPerSecond: number;
  pods: number;
  ttlMs: number;
  computeMs: number;
  queueMs: number;
}

export const GRID: Workload[] = [
  [1000, 4, 60_000, 2, 5],
  [1000, 4, 60_000, 50, 500],
  [1, 4, 60_000, 50, 5],
  [10, 1, 60_000, 50, 5],
  [15, 1, 4000, 90, 5],
  [100, 20, 60_000, 50, 5],
  [15_000, 4, 60_000, 50, 5],
  [800, 4, 2000, 100, 5],
  [15_000, 4, 2000, 200, 5],
  [60_000, 20, 10_000, 1000, 5],
].map(([readsPerSecond, pods, ttlMs, computeMs, queueMs]) => ({ readsPerSecond, pods, ttlMs, computeMs, queueMs }));

/**
 * Runs the real cache on one key in simulated time: Poisson reads, and log-normal compute (sigma 0.3) and queue times
 * (sigma 0.6) with the given medians. `late` is the share of values that some reader had to wait for.
 */
export async function simulate(workload: Workload, ttls: number, { seed = 1, hasWorker = true } = {}) {
  const random = seededRandom(seed);
  const time = new ManualTime(random);
  const normal = () => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
  const store = new MemoryStore(time.clock(), L1);

  let originCalls = 0;
  const origin = async () => {
    const value = ++originCalls;
    await time.sleep(workload.computeMs * Math.exp(0.3 * normal()));
    return value;
  };
  const jobs = new Map<string, RefreshJob>();
  const queue = {
    remove: (key: string) => void jobs.delete(key),
    async add(job: RefreshJob) {
      if (jobs.has(job.key)) return true;
      jobs.set(job.key, job);
      const begin = () => jobs.get(job.key) === job && worker.pod.runJob(job).then(() => jobs.delete(job.key));
      if (hasWorker) time.after(workload.queueMs * Math.exp(0.6 * normal()), () => void begin());
      return true;
    },
  };
  const start = () => {
    const pod = new BarePod({ store, queue, clock: time.clock() });
    const read = pod.cached('key', { ttl: workload.ttlMs }, origin);
    const method = pod.methods.get('key')!;
    return { pod, read, counters: method.source.counters, key: method.identityOf([]), nextReadAt: 0 };
  };
  const worker = start();
  const readers = Array.from({ length: workload.pods }, start);
  await Promise.all([...readers.map(({ read }) => read()), settle().then(() => time.advance(10 * workload.computeMs))]);

  const gapMs = (1000 * workload.pods) / workload.readsPerSecond;
  const waitedFor = new Set<number>();
  for (const reader of readers) reader.nextReadAt = time.now - gapMs * Math.log(1 - random());
  for (let settledAt = 0; time.now < ttls * workload.ttlMs;) {
    const reader = readers.reduce((a, b) => (a.nextReadAt <= b.nextReadAt ? a : b));
    if (time.nextTimerAt <= reader.nextReadAt) await time.advance(reader.nextReadAt - time.now);
    time.now = reader.nextReadAt;

    const { l1Hits } = reader.counters;
    const answer = reader.read();
    const waits = reader.counters.l1Hits === l1Hits;
    if (waits) void answer.then((value) => waitedFor.add(value));
    if (waits || time.now > settledAt + 1) {
      settledAt = time.now;
      await settle();
    }

    // Reads that can change nothing are counted rather than made: the quiet ones, and those behind a refresh.
    const entry = reader.pod.cache.pod.l1.get(reader.key);
    const isPending = (reader.pod.cache.refresher as any).pending.has(reader.key);
    const idleUntil = isPending ? Math.min(time.now + 20, entry?.expiresAt ?? 0) : (entry?.quietUntil ?? 0);
    reader.nextReadAt = waits ? time.now + 5 : time.now;
    if (entry && idleUntil - time.now > 20 * gapMs) {
      entry.reads += Math.round((idleUntil - time.now) / gapMs);
      reader.nextReadAt = idleUntil;
    }
    reader.nextReadAt -= gapMs * Math.log(1 - random());
  }
  return { late: waitedFor.size / (originCalls - 1), callsPerTtl: (originCalls - 1) / ttls };
}
