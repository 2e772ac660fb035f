import { readdirSync, readFileSync } from 'node:fs';

const FENCE = /^( *)```(\w*).*\n([^]*?)^\1```$/gm;

export const PAGES = ['README.md', 'CHANGELOG.md', ...readdirSync('docs').map((name) => `docs/${name}`)].filter(
  (path) => path.endsWith('.md'),
);

/** A page's TypeScript blocks, each after blank lines that keep its line numbers those of the page. */
export function examplesOf(page: string): string[] {
  const text = readFileSync(page, 'utf8');
  return [...text.matchAll(FENCE)]
    .filter(([, , language]) => language === 'ts' || language === 'typescript')
    .map((block) => '\n'.repeat(text.slice(0, block.index).split('\n').length) + block[3]);
}

export function proseOf(page: string): string {
  return readFileSync(page, 'utf8').replace(FENCE, '');
}
