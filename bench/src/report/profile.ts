import type { Profiler } from 'node:inspector';
import { Table } from './table.js';

const SHOWN = 25;

function nameOf({ callFrame: { functionName, url, lineNumber } }: Profiler.ProfileNode): string {
  const place = url && ` ${url.split('/').slice(-2).join('/')}:${lineNumber + 1}`;
  return `\`${functionName || '(anonymous)'}${place}\``;
}

/** The functions that took most of a profile's time. An inlined function may be counted with its caller. */
export function summariseProfile(cell: string, { nodes }: Profiler.Profile): Table {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const hits = new Map<string, { self: number; total: number }>();
  const visit = (node: Profiler.ProfileNode, callers: string[]): number => {
    const name = nameOf(node);
    const self = node.hitCount ?? 0;
    const total = (node.children ?? []).reduce((sum, id) => sum + visit(byId.get(id)!, [...callers, name]), self);
    const before = hits.get(name) ?? { self: 0, total: 0 };
    // A recursive call is already part of its outermost one.
    hits.set(name, { self: before.self + self, total: before.total + (callers.includes(name) ? 0 : total) });
    return total;
  };
  const all = visit(nodes[0], []);

  const table = new Table(`CPU profile of ${cell}, % of ${all} samples`);
  const busiest = [...hits].filter(([, { self }]) => self > 0).sort((a, b) => b[1].self - a[1].self);
  for (const [name, { self, total }] of busiest.slice(0, SHOWN)) {
    table.addRow(name, { self: (100 * self) / all, 'with callees': (100 * total) / all });
  }
  return table;
}
