// Which peers are fastest depends on the machine, so --fastest goes by the last run that had them all.
import { existsSync, readFileSync } from 'node:fs';
import type { Result } from './result.js';
import { resultPath, save } from './files.js';

const pathOf = (suite: string): string => resultPath(`fastest/${suite}.json`);

/** Keeps the names of the peers and floors that a suite's targets were measured against. */
export function rememberRivals(suite: string, { findings }: Result): void {
  const rivals = findings.flatMap(({ target, rival }) => (target && rival ? rival : []));
  save(pathOf(suite), JSON.stringify([...new Set(rivals)]));
}

export function recallRivals(suite: string): string[] | undefined {
  return existsSync(pathOf(suite)) ? (JSON.parse(readFileSync(pathOf(suite), 'utf8')) as string[]) : undefined;
}
