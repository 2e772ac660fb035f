import { readFileSync } from 'node:fs';
import type { Profiler } from 'node:inspector';
import { basename } from 'node:path';
import { Table } from './table.js';

/** The functions that took most of a profile's busy time. */
export function summariseProfile(path: string): Table {
  const { nodes } = JSON.parse(readFileSync(path, 'utf8')) as Profiler.Profile;
  const hits = new Map<string, number>();
  let total = 0;
  for (const { callFrame, hitCount = 0 } of nodes) {
    if (callFrame.functionName === '(idle)') continue;
    const place = callFrame.url && `${callFrame.url.split('/').slice(-2).join('/')}:${callFrame.lineNumber + 1}`;
    const name = `${callFrame.functionName || '(anonymous)'} ${place}`;
    hits.set(name, (hits.get(name) ?? 0) + hitCount);
    total += hitCount;
  }
  const table = new Table(basename(path));
  for (const [name, count] of [...hits].sort((a, b) => b[1] - a[1]).slice(0, 20)) {
    table.add(name, 'self time, %', (100 * count) / total);
  }
  return table;
}
