import type { Result } from './result.js';
import { figure } from './table.js';

const PANELS = [
  { suite: 'l1', table: 0, column: 'row', title: 'L1 hit, 250-byte row', unit: 'ns a call' },
  { suite: 'l1', table: 0, column: 'list', title: 'L1 hit, 200 rows', unit: 'ns a call' },
  { suite: 'l2', table: 0, column: 'row', title: 'Redis hit, 100 in flight', unit: 'calls/s' },
  { suite: 'l2', table: 1, column: 'lone row', title: 'Redis hit, one at a time', unit: 'µs a call' },
  { suite: 'miss', table: 0, column: 'row', title: 'Miss and store, 100 in flight', unit: 'calls/s' },
  { suite: 'http', table: 0, column: 'req/s', title: 'HTTP, one pod', unit: 'req/s' },
];
export const CHART_SUITES = PANELS.map(({ suite }) => suite);
const PANEL_WIDTH = 470;
const LABEL_WIDTH = 205;
const BAR_WIDTH = 185;
const LINE = 19;
const MARGIN = 20;

/** Bar charts of the headline cells, two abreast, on linear scales. Undefined when none of them was run. */
export function drawChart(results: Record<string, Result>, machine: string): string | undefined {
  const panels = PANELS.flatMap(({ suite, table: index, column, title, unit }) => {
    const table = results[suite]?.tables[index];
    const bars = table?.ranking(column) ?? [];
    return bars.length > 0 ? { title, unit: `${unit}, ${table.better} is better`, bars } : [];
  });
  if (panels.length === 0) return undefined;

  const shapes: string[] = [];
  let top = 0;
  let bottom = MARGIN;
  for (const [index, { title, unit, bars }] of panels.entries()) {
    if (index % 2 === 0) top = bottom + 14;
    const left = MARGIN + (index % 2) * PANEL_WIDTH;
    const longest = Math.max(...bars.map(({ value }) => value));
    shapes.push(
      `<text x="${left}" y="${top}"><tspan font-weight="bold" font-size="14">${title}</tspan> (${unit})</text>`,
    );
    for (const [place, { row, value }] of bars.entries()) {
      const ours = row.startsWith('xfetch');
      const y = top + (place + 1.3) * LINE;
      const x = left + LABEL_WIDTH;
      const width = Math.max(1, Math.round((BAR_WIDTH * value) / longest));
      shapes.push(
        `<text x="${x - 8}" y="${y}" text-anchor="end"${ours ? ' font-weight="bold"' : ''}>${row}</text>`,
        `<rect x="${x}" y="${y - 11}" width="${width}" height="14" fill="${ours ? '#d81b4a' : '#a3adb8'}"/>`,
        `<text x="${x + width + 6}" y="${y}">${figure(value)}</text>`,
      );
      bottom = Math.max(bottom, Math.round(y) + MARGIN);
    }
  }
  const caption = `Medians on ${machine}. In L1, xfetch, BentoCache, cacheable and "JSON copy" return a copy unless marked readonly or shared.`;
  shapes.push(
    `<text x="${MARGIN}" y="${bottom + 8}" fill="#59636e" font-size="11">${caption.replaceAll(/[<&]/g, ' ')}</text>`,
  );
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${2 * (PANEL_WIDTH + MARGIN)} ${bottom + MARGIN}" role="img" font-family="Helvetica, Arial, sans-serif" font-size="12" fill="#1f2328">`,
    '<title>nestjs-xfetch beside other Node caches</title>',
    '<rect width="100%" height="100%" fill="#fff"/>',
    ...shapes,
    '</svg>\n',
  ].join('\n');
}
