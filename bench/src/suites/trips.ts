import { countRoundTrips } from '../harness/round-trip-counter.js';
import type { Run } from '../harness/run.js';
import type * as Batch from '../probes/batch.js';
import type { Finding, Result } from '../report/result.js';
import { Table } from '../report/table.js';

const READERS: Batch.ReaderName[] = ['xfetch', 'layered-loader'];
const SIZES = { '1 key': 1, '100 keys': 100 };

export async function trips(run: Run): Promise<Result> {
  const counter = await countRoundTrips(run, await run.redis());
  const roundTrips = new Table('Round trips to Redis, L1 off');
  const loaderCalls = new Table('Loader calls');
  let firstId = 0;

  for (const name of run.subjects(READERS).filter((reader) => run.wants(reader, 'trips'))) {
    const probe = run.probe<typeof Batch>('batch', name);
    await probe.call('open', name, { tier: 'redis', redisUrl: counter.url, namespace: name });
    await counter.learnBackground();
    // The median leaves out the first round, which connects and loads scripts.
    for (let round = 0; round < 5; round++) {
      for (const [size, count] of Object.entries(SIZES)) {
        for (const column of [`${size}, miss`, `${size}, hit`]) {
          const read = async (): Promise<void> =>
            loaderCalls.add(name, column, await probe.call('read', firstId, count));
          roundTrips.add(name, column, await counter.count(read));
        }
        firstId += count;
      }
    }
    await probe.stop();
  }

  const exactly = (table: Table, measure: string, column: string, limit: number): Finding => ({
    cell: `xfetch service: ${column}`,
    measure,
    value: table.get('xfetch', column),
    target: ['exactly', limit],
  });
  return {
    tables: [roundTrips, loaderCalls],
    findings: [
      exactly(roundTrips, 'round trips', '1 key, hit', 1),
      exactly(roundTrips, 'round trips', '100 keys, hit', 1),
      exactly(loaderCalls, 'loader calls', '100 keys, hit', 0),
      exactly(roundTrips, 'round trips', '100 keys, miss', 2),
      exactly(loaderCalls, 'loader calls', '100 keys, miss', 1),
    ],
  };
}
