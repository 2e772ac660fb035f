import type { Summary } from './summary.js';

export interface Row extends Summary {
  label: string;
  queries: number;
}

const count = (value: number): string => value.toLocaleString('en-US');
const duration = (ms: number | null): string => (ms === null ? '-' : ms < 10 ? ms.toFixed(1) : count(Math.round(ms)));

export function formatTable(rows: Row[]): string {
  const lines = [
    ['', 'requests', 'queries', 'errors', 'p50 ms', 'p99 ms', 'max ms'],
    ...rows.map((row) => [
      row.label,
      ...[row.requests, row.queries, row.errors].map(count),
      ...[row.p50Ms, row.p99Ms, row.maxMs].map(duration),
    ]),
  ];
  return lines
    .map(([label, ...cells]) => label.padEnd(10) + cells.map((cell) => cell.padStart(10)).join(''))
    .join('\n');
}
