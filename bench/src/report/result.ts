import { figure, markdownTable, type Table } from './table.js';

export interface Target {
  path: string;
  /** What the figure is, such as "times as fast as cacheable". */
  measure: string;
  /** NaN when a cell that it needs was not run. */
  value: number;
  bound: 'at least' | 'at most' | 'above' | 'exactly';
  limit: number;
}

export interface Result {
  tables: Table[];
  targets: Target[];
}

export function isMet({ value, bound, limit }: Target): boolean {
  return { 'at least': value >= limit, 'at most': value <= limit, above: value > limit, exactly: value === limit }[
    bound
  ];
}

export function measuredTargets(result: Result): Target[] {
  return result.targets.filter(({ value }) => !Number.isNaN(value));
}

export function toMarkdown(suite: string, result: Result): string {
  const targets = measuredTargets(result).map((target) => [
    target.path,
    target.measure,
    figure(target.value),
    `${target.bound} ${figure(target.limit)}`,
    isMet(target) ? 'yes' : '**no**',
  ]);
  return [
    `## ${suite}`,
    ...result.tables.map((table) => table.toMarkdown()),
    ...(targets.length > 0 ? [markdownTable(['path', 'measure', 'measured', 'target', 'met'], targets, '---')] : []),
  ].join('\n\n');
}
