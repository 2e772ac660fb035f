import assert from 'node:assert/strict';
import { Redis } from 'ioredis';
import type { Probe } from '../harness/probe.js';
import { interleave, type Run } from '../harness/run.js';
import type * as Footprint from '../probes/footprint.js';
import type { Result } from '../report/result.js';
import { Table } from '../report/table.js';
import { namespaceOf, PEERS, type SubjectName } from '../subjects/registry.js';
import type { Setup } from '../subjects/subject.js';

const ENTRIES = 20_000;
const ROUNDS = { '1 MB': 5, '8 MB': 3 };

function subjects(run: Run, scenario: string): SubjectName[] {
  const chosen = run.subjects<SubjectName>(['xfetch', 'xfetch, readonly', ...PEERS]);
  return chosen.filter((name) => run.wants(name, scenario));
}

async function start(
  run: Run,
  subject: SubjectName,
  tier: Setup['tier'],
  redisUrl: string,
): Promise<Probe<typeof Footprint>> {
  const label = `${subject} ${tier}`;
  const probe = run.probe<typeof Footprint>('footprint', label);
  await probe.call('open', subject, { tier, redisUrl, namespace: namespaceOf(label) });
  await probe.call('readRows', ENTRIES, 1000);
  return probe;
}

export async function memory(run: Run): Promise<Result> {
  const redisUrl = await run.redis();
  const redis = new Redis(redisUrl);
  run.defer(async () => redis.disconnect());
  const redisBytes = async (): Promise<number> => Number(/used_memory:(\d+)/.exec(await redis.info('memory'))![1]);
  const table = new Table('Memory, bytes for each of 20,000 rows of 250 bytes');

  for (const subject of subjects(run, 'memory')) {
    for (const tier of ['memory', 'redis'] as const) {
      await redis.flushall('SYNC');
      const probe = await start(run, subject, tier, redisUrl);
      const bytes = tier === 'redis' ? redisBytes : (): Promise<number> => probe.call('liveBytes');
      const before = await bytes();
      assert.equal((await probe.call('readRows', 0, ENTRIES)).loads, ENTRIES);
      const again = await probe.call('readRows', 0, ENTRIES);
      assert.equal(again.loads + (tier === 'memory' ? again.redisHits : 0), 0, `${subject} did not keep every entry`);
      table.add(subject, tier === 'redis' ? 'in Redis' : 'in the process', ((await bytes()) - before) / ENTRIES);
      await probe.stop();
    }
  }
  return { tables: [table], findings: [] };
}

export async function stalls(run: Run): Promise<Result> {
  const redisUrl = await run.redis();
  const table = new Table('Longest stall of the event loop in one call, ms');
  let id = 0;
  for (const tier of ['memory', 'redis'] as const) {
    const contenders = [];
    for (const subject of subjects(run, 'stalls')) {
      contenders.push({ subject, probe: await start(run, subject, tier, redisUrl) });
    }
    for (const size of ['1 MB', '8 MB'] as const) {
      for (const { subject, probe } of interleave(contenders, run.options.quick ? 1 : ROUNDS[size])) {
        const missMs = await probe.call('longestStall', size, ++id, 'miss');
        const hitMs = await probe.call('longestStall', size, id, 'hit');
        if (tier === 'redis') table.add(subject, `${size} miss`, missMs);
        table.add(subject, `${size} ${tier === 'redis' ? 'L2' : 'L1'} hit`, hitMs);
      }
    }
    for (const { probe } of run.options.profile ? contenders : []) {
      const key = ++id;
      for (const path of ['miss', 'hit'] as const) {
        await run.profiled(probe, `8 MB ${path}`, () => probe.call('longestStall', '8 MB', key, path));
      }
    }
    for (const { probe } of contenders) await probe.stop();
  }
  return { tables: [table], findings: [] };
}
