import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const ROOT = fileURLToPath(new URL('../../..', import.meta.url));

export const PUBLISHED_CHART = join(ROOT, 'docs/images/benchmarks.svg');

export function resultPath(name: string): string {
  return join(ROOT, 'bench/results', name);
}

export function save(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}
