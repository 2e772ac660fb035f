import { compare, type Contest } from '../harness/contest.js';
import type { Run } from '../harness/run.js';
import type { Scenario } from '../probes/calls.js';
import { overhead, type Result, speedUp } from '../report/result.js';
import { Table } from '../report/table.js';
import { PEERS, type SubjectName } from '../subjects/registry.js';

const OURS: SubjectName[] = ['xfetch', 'xfetch service'];

// A flood has one caller for each key.
const ROW: Scenario = { name: 'row', value: 'row', key: 'integer', keys: 100 };
const FLOODS: Scenario[] = [
  ROW,
  { ...ROW, name: 'class row', value: 'class row' },
  { ...ROW, name: 'list', value: 'list' },
  { ...ROW, name: 'tags', tags: true },
];
const LONE_ROW: Scenario = { ...ROW, name: 'lone row' };
const LONE: Scenario[] = [
  LONE_ROW,
  { name: 'lone list', value: 'list', key: 'integer', keys: 10 },
  { name: 'lone 1 MB', value: '1 MB', key: 'integer', keys: 2 },
];

function effort(run: Run): Pick<Contest, 'warmUpMs' | 'sampleMs' | 'rounds'> {
  return run.options.quick ? { warmUpMs: 40, sampleMs: 100, rounds: 3 } : { warmUpMs: 80, sampleMs: 100, rounds: 7 };
}

export async function l2(run: Run): Promise<Result> {
  const redisUrl = await run.redis();
  const subjects = run.subjects([...OURS, ...PEERS, 'raw GET']);
  const flood = new Table('L2 hit, 100 in flight, calls/s', 'higher');
  await compare(run, flood, {
    ...effort(run),
    subjects,
    scenarios: FLOODS,
    setup: { tier: 'redis', redisUrl, concurrent: true },
    sample: (probe, scenario, ms) => probe.call('floodHits', scenario, ms),
  });
  const lone = new Table('L2 hit, one at a time, µs a call');
  await compare(run, lone, {
    ...effort(run),
    subjects,
    scenarios: LONE,
    setup: { tier: 'redis', redisUrl },
    sample: async (probe, scenario, ms) => (await probe.call('timeHits', scenario, ms)) / 1000,
  });
  const findings = OURS.flatMap((ours) => [
    ...FLOODS.map(({ name }) => speedUp(flood, ours, name, PEERS, name === ROW.name ? ['at least', 2] : undefined)),
    overhead(lone, ours, LONE_ROW.name, 'raw GET', ['at most', 1.2]),
    ...LONE.map(({ name }) => speedUp(lone, ours, name, PEERS)),
  ]);
  return { tables: [flood, lone], findings };
}

export async function miss(run: Run): Promise<Result> {
  const table = new Table('Miss and store, 100 in flight, calls/s', 'higher');
  const ours: SubjectName[] = [...OURS, 'xfetch, L1 on'];
  await compare(run, table, {
    ...effort(run),
    sampleMs: 200,
    subjects: run.subjects([...ours, ...PEERS]),
    scenarios: [ROW],
    setup: { tier: 'redis', redisUrl: await run.redis(), concurrent: true },
    sample: (probe, scenario, ms) => probe.call('floodMisses', scenario, ms),
  });
  return { tables: [table], findings: ours.map((name) => speedUp(table, name, ROW.name, PEERS, ['at least', 1])) };
}
