import assert from 'node:assert/strict';
import { readdirSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Run } from '../harness/run.js';
import type * as Replay from '../probes/replay.js';
import type { Result, Target } from '../report/result.js';
import { Table } from '../report/table.js';

export async function hitRatio(run: Run): Promise<Result> {
  const { traces, quick } = run.options;
  assert.ok(traces, 'This suite needs --traces PATH');
  const files = statSync(traces).isDirectory()
    ? readdirSync(traces).flatMap((name) => (name.endsWith('.xz') ? join(traces, name) : []))
    : [traces];
  assert.ok(files.length > 0, `${traces} holds no .xz file`);

  const table = new Table(`L1 hit ratio, %${quick ? ', first 100,000 reads' : ''}`);
  const targets: Target[] = [];
  for (const file of files) {
    for (const entries of [500, 2000, 8000]) {
      const path = `${basename(file, '.xz')}, ${entries} entries`;
      const probe = run.probe<typeof Replay>('replay', path);
      const ratios = await probe.call('replay', file, entries, quick ? 100_000 : Number.MAX_SAFE_INTEGER);
      await probe.stop();
      table.addRow(path, ratios);
      targets.push({
        path,
        measure: 'points above LRU',
        value: ratios.xfetch - ratios.LRU,
        bound: 'at least',
        limit: 0,
      });
    }
  }
  return { tables: [table], targets };
}
