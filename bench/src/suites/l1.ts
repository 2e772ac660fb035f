import { compare, type Contest } from '../harness/contest.js';
import type { Run } from '../harness/run.js';
import type { Scenario } from '../probes/calls.js';
import type { Result, Target } from '../report/result.js';
import { Table } from '../report/table.js';
import { PEERS, type SubjectName } from '../subjects/registry.js';

const ALL_PEERS: SubjectName[] = [...PEERS, 'BentoCache, shared', 'cacheable, shared', 'async-cache-dedupe, JSON copy'];
const OURS: SubjectName[] = ['xfetch', 'xfetch service', 'xfetch, readonly', 'xfetch service, readonly'];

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
    subjects: [...OURS, ...ALL_PEERS, 'awaited Map'],
    scenarios: [...SIZES, ...SHAPES],
    setup: { tier: 'memory', redisUrl: await run.redis() },
    sampleMs: run.options.quick ? 20 : 50,
    rounds: run.options.quick ? 3 : 9,
    sample: (probe, scenario, ms) => probe.call('timeHits', scenario, ms),
  };
  await compare(run, table, contest);
  // AsyncLocalStorage slows every await in a process, so these cells get processes of their own.
  await compare(run, table, {
    ...contest,
    scenarios: [CONTEXT],
    setup: { ...contest.setup, context: true },
    variant: 'tenant',
  });
  return { tables: [table], targets: targets(table) };
}

function targets(table: Table): Target[] {
  const faster = (ours: SubjectName, scenario: string, rivals: SubjectName[], limit: number): Target => {
    const best = table.ranking(scenario, rivals).at(0);
    return {
      path: `${ours}: ${scenario}`,
      measure: `times as fast as ${best?.row}`,
      value: (best?.value ?? NaN) / table.get(ours, scenario),
      bound: limit === 1 ? 'above' : 'at least',
      limit,
    };
  };
  const copying: SubjectName[] = ['BentoCache', 'cacheable'];
  const sharing: SubjectName[] = ['cache-manager', 'async-cache-dedupe'];

  return (['xfetch', 'xfetch service'] as const).flatMap((ours) => {
    const readonly = `${ours}, readonly` as const;
    return [
      ...['row', 'class row', 'row, load in flight'].flatMap((name) => [
        faster(ours, name, copying, 20),
        faster(ours, name, sharing, 3),
      ]),
      ...['list', 'class list'].map((name) => faster(ours, name, copying, 8)),
      ...SIZES.flatMap(({ name }): Target[] => [
        faster(readonly, name, ALL_PEERS, 1),
        {
          path: `${readonly}: ${name}`,
          measure: 'times the awaited Map',
          value: table.get(readonly, name) / table.get('awaited Map', name),
          bound: 'at most',
          limit: 2,
        },
      ]),
      ...[...SHAPES, CONTEXT].flatMap(({ name }) => [
        faster(ours, name, ALL_PEERS, 2),
        faster(readonly, name, ALL_PEERS, 2),
      ]),
    ];
  });
}
