import assert from 'node:assert/strict';
import { readdirSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Run } from '../harness/run.js';
import type * as Replay from '../probes/replay.js';
import type { Finding, Result } from '../report/result.js';
import { Table } from '../report/table.js';

const CAPACITIES = [500, 2000];
const QUICK_READS = 100_000;

export async function hitRatio(run: Run): Promise<Result> {
  const { traces, quick } = run.options;
  assert.ok(traces, 'This suite needs --traces PATH');
  const files = statSync(traces).isDirectory()
    ? readdirSync(traces).flatMap((name) => (name.endsWith('.xz') ? join(traces, name) : []))
    : [traces];
  assert.ok(files.length > 0, `${traces} holds no .xz file`);

  const table = new Table(`L1 hit ratio, %${quick ? ', first 100,000 reads' : ''}`, 'higher');
  const findings: Finding[] = [];
  for (const file of files) {
    const cells = CAPACITIES.map((entries) => ({ entries, cell: `${basename(file, '.xz')}, ${entries} entries` }));
    // Nothing here is timed, so the replays may share the machine.
    const replays = cells
      .filter(({ cell }) => run.wants('xfetch', cell))
      .map(async ({ entries, cell }) => {
        const probe = run.probe<typeof Replay>('replay', 'xfetch');
        const maxReads = quick ? QUICK_READS : Number.MAX_SAFE_INTEGER;
        const ratios = await run.profiled(probe, cell, () => probe.call('replay', file, entries, maxReads));
        await probe.stop();
        return { cell, ratios };
      });
    for (const { cell, ratios } of await Promise.all(replays)) {
      table.addRow(cell, ratios);
      // The target is for whole traces.
      const target = quick ? undefined : (['at least', 0] as const);
      findings.push({ cell, measure: 'points above LRU', value: ratios.xfetch - ratios.LRU, target });
    }
  }
  return { tables: [table], findings };
}
