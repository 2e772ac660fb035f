function median(samples: number[]): number {
  const sorted = samples.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** Three significant digits, and whole numbers from 100 up. */
export function figure(value: number): string {
  return value.toLocaleString(
    'en-US',
    Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 },
  );
}

export function markdownTable(header: string[], rows: string[][], align: string): string {
  const rule = header.map((_, index) => (index === 0 ? '---' : align));
  return [header, rule, ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

/** Samples by row and column. A cell's figure is their median. */
export class Table {
  readonly samples: Record<string, Record<string, number[]>> = {};

  constructor(
    readonly title: string,
    readonly better: 'lower' | 'higher' = 'lower',
  ) {}

  get isEmpty(): boolean {
    return Object.keys(this.samples).length === 0;
  }

  add(row: string, column: string, sample: number): void {
    ((this.samples[row] ??= {})[column] ??= []).push(sample);
  }

  addRow(row: string, cells: Record<string, number>): void {
    for (const [column, sample] of Object.entries(cells)) this.add(row, column, sample);
  }

  /** NaN for a cell that was not run. */
  get(row: string, column: string): number {
    return median(this.samples[row]?.[column] ?? []);
  }

  /** The figures of one column, best first. */
  ranking(column: string, rows = Object.keys(this.samples)): { row: string; value: number }[] {
    return rows
      .map((row) => ({ row, value: this.get(row, column) }))
      .filter(({ value }) => !Number.isNaN(value))
      .sort((a, b) => (this.better === 'lower' ? a.value - b.value : b.value - a.value));
  }

  toMarkdown(): string {
    const columns = [...new Set(Object.values(this.samples).flatMap((cells) => Object.keys(cells)))];
    const rows = Object.entries(this.samples).map(([row, cells]) => [
      row,
      ...columns.map((column) => (column in cells ? figure(this.get(row, column)) : '')),
    ]);
    return `**${this.title}**\n\n${markdownTable(['', ...columns], rows, '---:')}`;
  }
}
