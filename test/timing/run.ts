import { parseArgs } from 'node:util';
import { GRID, simulate } from './simulate.js';

const { values } = parseArgs({ options: { ttls: { type: 'string', default: '1000' } } });

console.log('| Reads/s | Pods | TTL | Compute | Queue wait | With a worker | With none |\n' + '|---'.repeat(7) + '|');
for (const workload of GRID) {
  const { readsPerSecond, pods, ttlMs, computeMs, queueMs } = workload;
  const cells = [readsPerSecond.toLocaleString('en'), pods, `${ttlMs / 1000} s`, `${computeMs} ms`, `${queueMs} ms`];
  for (const hasWorker of [true, false]) {
    const { late, callsPerTtl } = await simulate(workload, Number(values.ttls), { hasWorker });
    cells.push(`${(100 * late).toFixed(1)}%, ${callsPerTtl.toFixed(2)}`);
  }
  console.log(`| ${cells.join(' | ')} |`);
}
