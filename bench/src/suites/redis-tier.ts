import { compare, type Contest } from '../harness/contest.js';
import type { Run } from '../harness/run.js';
import type { Scenario } from '../probes/calls.js';
import type { Result, Target } from '../report/result.js';
import { Table } from '../report/table.js';
import { PEERS, type SubjectName } from '../subjects/registry.js';

const OURS: SubjectName[] = ['xfetch', 'xfetch service'];
// A flood has one caller for each key.
const ROW: Scenario = { name: 'row', value: 'row', key: 'integer', keys: 100 };
const CLASS_ROW: Scenario = { ...ROW, name: 'class row', value: 'class row' };
const TAGS: Scenario = { ...ROW, name: 'tags', tags: true };
const LIST: Scenario = { ...ROW, name: 'list', value: 'list' };

function effort(run: Run): Pick<Contest, 'sampleMs' | 'rounds'> {
  return run.options.quick ? { sampleMs: 120, rounds: 3 } : { sampleMs: 200, rounds: 7 };
}

function againstBestPeer(table: Table, ours: SubjectName, path: string, limit: number): Target {
  const best = table.ranking('row', PEERS).at(-1);
  const value = table.get(ours, 'row') / (best?.value ?? NaN);
  return { path: `${ours}: ${path}`, measure: `times as fast as ${best?.row}`, value, bound: 'at least', limit };
}

export async function l2(run: Run): Promise<Result> {
  const redisUrl = await run.redis();
  const subjects: SubjectName[] = [...OURS, ...PEERS, 'raw GET'];
  const flood = new Table('L2 hit, 100 in flight, calls/s');
  await compare(run, flood, {
    ...effort(run),
    subjects,
    scenarios: [ROW, CLASS_ROW, LIST, TAGS],
    setup: { tier: 'redis', redisUrl, concurrent: true },
    variant: 'flood',
    sample: (probe, scenario, ms) => probe.call('floodHits', scenario, ms),
  });
  const single = new Table('L2 hit, one at a time, µs a call');
  await compare(run, single, {
    ...effort(run),
    subjects,
    scenarios: [ROW, { ...LIST, keys: 10 }, { name: '1 MB', value: '1 MB', key: 'integer', keys: 2 }],
    setup: { tier: 'redis', redisUrl },
    variant: 'single',
    sample: async (probe, scenario, ms) => (await probe.call('timeHits', scenario, ms)) / 1000,
  });
  const targets = OURS.flatMap((ours): Target[] => [
    againstBestPeer(flood, ours, 'L2 hit, 100 in flight', 2),
    {
      path: `${ours}: L2 hit, one at a time`,
      measure: 'times a raw GET',
      value: single.get(ours, 'row') / single.get('raw GET', 'row'),
      bound: 'at most',
      limit: 1.2,
    },
  ]);
  return { tables: [flood, single], targets };
}

export async function miss(run: Run): Promise<Result> {
  const table = new Table('Miss and store, 100 in flight, calls/s');
  const ours: SubjectName[] = [...OURS, 'xfetch, L1 on'];
  await compare(run, table, {
    ...effort(run),
    subjects: [...ours, ...PEERS],
    scenarios: [ROW],
    setup: { tier: 'redis', redisUrl: await run.redis(), concurrent: true },
    sample: (probe, scenario, ms) => probe.call('floodMisses', scenario, ms),
  });
  return { tables: [table], targets: ours.map((subject) => againstBestPeer(table, subject, 'miss and store', 1)) };
}
