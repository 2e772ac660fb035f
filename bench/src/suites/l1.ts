import { compare, type Contest } from '../harness/contest.js';
import type { Run } from '../harness/run.js';
import type { Scenario } from '../probes/calls.js';
import { type Finding, overhead, type Result, speedUp } from '../report/result.js';
import { Table } from '../report/table.js';
import { PEERS, type SubjectName } from '../subjects/registry.js';

const OURS: SubjectName[] = ['xfetch', 'xfetch service', 'xfetch, readonly', 'xfetch service, readonly'];
const ALL_PEERS: SubjectName[] = [
  ...PEERS,
  'layered-loader, object',
  'BentoCache, shared',
  'cacheable, shared',
  'async-cache-dedupe, JSON copy',
];
const COPYING: SubjectName[] = ['BentoCache', 'cacheable'];
const SHARING: SubjectName[] = ['cache-manager', 'async-cache-dedupe'];

const row = { value: 'row', key: 'integer', keys: 100 } as const;
const SIZES: Scenario[] = [
  { name: 'row', ...row },
  { name: 'list', value: 'list', key: 'integer', keys: 10 },
  { name: '1 MB', value: '1 MB', key: 'integer', keys: 2 },
  { name: 'class row', ...row, value: 'class row' },
  { name: 'class list', value: 'class list', key: 'integer', keys: 10 },
  { name: 'class 1 MB', value: 'class 1 MB', key: 'integer', keys: 2 },
  { name: 'row, load in flight', ...row, loading: true },
];
const SHAPES: Scenario[] = [
  { name: '3 arguments', ...row, key: 'arguments' },
  { name: 'DTO', ...row, key: 'DTO' },
  { name: 'tags', ...row, tags: true },
];
const CONTEXT: Scenario = { name: 'context', ...row };

export async function l1(run: Run): Promise<Result> {
  const table = new Table('L1 hit, ns a call');
  const contest: Contest = {
    subjects: run.subjects([...OURS, ...ALL_PEERS, 'awaited Map']),
    scenarios: [...SIZES, ...SHAPES],
    setup: { tier: 'memory', redisUrl: await run.redis() },
    ...(run.options.quick ? { warmUpMs: 30, sampleMs: 20, rounds: 3 } : { warmUpMs: 60, sampleMs: 30, rounds: 9 }),
    sample: (probe, scenario, ms) => probe.call('timeHits', scenario, ms),
  };
  await compare(run, table, contest);
  // AsyncLocalStorage slows every await in a process, so these cells get processes of their own.
  await compare(run, table, { ...contest, scenarios: [CONTEXT], setup: { ...contest.setup, context: true } });

  const findings = [
    ...SHARING.map((peer) => speedUp(table, 'xfetch', 'row', [peer], ['at least', 2])),
    ...['xfetch', 'xfetch service'].flatMap((ours) => [
      ...copyFindings(table, ours),
      ...readonlyFindings(table, `${ours}, readonly`),
    ]),
  ];
  return { tables: [table], findings };
}

function copyFindings(table: Table, ours: string): Finding[] {
  return [
    ...['row', 'class row', 'row, load in flight'].flatMap((name) => [
      speedUp(table, ours, name, COPYING, ['at least', 20]),
      speedUp(table, ours, name, SHARING, ['at least', 3]),
    ]),
    ...['list', 'class list'].map((name) => speedUp(table, ours, name, COPYING, ['at least', 8])),
    ...['1 MB', 'class 1 MB'].map((name) => speedUp(table, ours, name, COPYING)),
    ...['row', 'list'].map((name) => speedUp(table, ours, name, ['async-cache-dedupe, JSON copy'])),
    ...shapeFindings(table, ours),
  ];
}

function readonlyFindings(table: Table, ours: string): Finding[] {
  return [
    ...SIZES.flatMap(({ name }) => [
      speedUp(table, ours, name, ALL_PEERS, ['above', 1]),
      overhead(table, ours, name, 'awaited Map', ['at most', 2]),
    ]),
    ...shapeFindings(table, ours),
  ];
}

function shapeFindings(table: Table, ours: string): Finding[] {
  return [...SHAPES, CONTEXT].map(({ name }) => speedUp(table, ours, name, ALL_PEERS, ['at least', 2]));
}
