import { figure, markdownTable, type Table } from './table.js';

export type Target = readonly [bound: 'at least' | 'at most' | 'above' | 'exactly', limit: number];

/** A figure worked out from the tables, most often a ratio. */
export interface Finding {
  cell: string;
  /** What the figure is, such as "times as fast as cacheable". */
  measure: string;
  /** NaN when a cell that it needs was not run. */
  value: number;
  target?: Target;
  /** The peer or floor that a ratio is taken against. */
  rival?: string;
}

export interface Result {
  tables: Table[];
  findings: Finding[];
}

/** Undefined for a finding that has no target or was not measured. */
export function isMet({ value, target }: Finding): boolean | undefined {
  if (!target || Number.isNaN(value)) return undefined;
  const [bound, limit] = target;
  return { 'at least': value >= limit, 'at most': value <= limit, above: value > limit, exactly: value === limit }[
    bound
  ];
}

/** How many times as fast `ours` is as the fastest of `rivals`, in one column. */
export function speedUp(table: Table, ours: string, column: string, rivals: string[], target?: Target): Finding {
  const best = table.ranking(column, rivals).at(0);
  const ratio = table.get(ours, column) / (best?.value ?? NaN);
  const value = table.better === 'higher' ? ratio : 1 / ratio;
  return { cell: `${ours}: ${column}`, measure: `times as fast as ${best?.row}`, value, target, rival: best?.row };
}

/** How many times as long `ours` takes as `floor`, in one column. */
export function overhead(table: Table, ours: string, column: string, floor: string, target?: Target): Finding {
  const value = table.get(ours, column) / table.get(floor, column);
  return { cell: `${ours}: ${column}`, measure: `times the time of ${floor}`, value, target, rival: floor };
}

export function toMarkdown(suite: string, { tables, findings }: Result): string {
  const rows = findings
    .filter(({ value }) => !Number.isNaN(value))
    .map((finding) => {
      const { cell, measure, value, target } = finding;
      const verdict = target ? [`${target[0]} ${figure(target[1])}`, isMet(finding) ? 'met' : '**missed**'] : ['', ''];
      return [cell, figure(value), measure, ...verdict];
    });
  return [
    `## ${suite}`,
    ...tables.filter((table) => !table.isEmpty).map((table) => table.toMarkdown()),
    ...(rows.length > 0 ? [markdownTable(['cell', 'measured', 'measure', 'target', 'verdict'], rows, '---')] : []),
  ].join('\n\n');
}
