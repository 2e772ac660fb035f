import type { Run } from '../harness/run.js';
import type * as ExpiryPod from '../probes/expiry-pod.js';
import type { Finding, Result } from '../report/result.js';
import { Table } from '../report/table.js';

const KEYS = 10_000;
const READ_PERIOD_MS = 100;
const WORKER_CONCURRENCY = 64;
/** What a pod without a worker runs at once when it takes refreshes over. */
const LOCAL_CONCURRENCY = 16;

export async function expiry(run: Run): Promise<Result> {
  const redis = await run.redis();
  const table = new Table(
    '10,000 keys that expire together: 10 reads/s each, origin 2 ms, one API pod and one worker pod',
  );
  const findings: Finding[] = [];

  // The refresh window grows with the TTL, and the headroom with it. 60 s is the default TTL.
  for (const seconds of run.options.quick ? [15] : [15, 60]) {
    const column = `TTL ${seconds} s`;
    if (!run.wants('xfetch', column)) continue;
    const namespace = `expiry-${seconds}`;
    const worker = run.probe<typeof ExpiryPod>('expiry-pod', 'worker pod');
    const api = run.probe<typeof ExpiryPod>('expiry-pod', 'API pod');
    await worker.call('open', { redis, namespace, worker: { concurrency: WORKER_CONCURRENCY } });
    await api.call('open', { redis, namespace, worker: false });
    const expiresAt = await api.call('fill', KEYS, seconds * 1000);
    const reads = await run.profiled(worker, column, () =>
      run.profiled(api, column, () => api.call('read', KEYS, READ_PERIOD_MS)),
    );
    const [onWorker, onApi] = [await worker.call('refreshed'), await api.call('refreshed')];
    await Promise.all([api.stop(), worker.stop()]);

    const ids = [...onWorker.ids, ...onApi.ids];
    const firstAt = Math.min(onWorker.firstAt, onApi.firstAt);
    const figures = {
      reads: reads.reads,
      'reads that L1 did not answer': reads.waited,
      'loads that a reader waited for': reads.misses,
      'slowest read, ms': reads.slowestMs,
      'origin calls on the worker': onWorker.ids.length,
      'origin calls on the API pod': onApi.ids.length,
      'keys not refreshed exactly once': KEYS - new Set(ids).size + (ids.length - new Set(ids).size),
      'peak origin concurrency on the worker': onWorker.peakConcurrency,
      'peak origin concurrency on the API pod': onApi.peakConcurrency,
      'first refresh, ms before expiry': expiresAt - firstAt,
      'headroom: last new value read, ms before expiry': expiresAt - reads.allFreshAt,
      'refreshes/s between the two': (1000 * KEYS) / (reads.allFreshAt - firstAt),
    };
    for (const [name, value] of Object.entries(figures)) table.add(name, column, value);
    const atMost = (measure: keyof typeof figures, limit: number): void =>
      void findings.push({
        cell: `10,000 keys, ${column}`,
        measure,
        value: figures[measure],
        target: ['at most', limit],
      });
    atMost('keys not refreshed exactly once', 0);
    atMost('reads that L1 did not answer', 0);
    atMost('peak origin concurrency on the worker', WORKER_CONCURRENCY);
    atMost('peak origin concurrency on the API pod', LOCAL_CONCURRENCY);
  }
  return { tables: [table], findings };
}
