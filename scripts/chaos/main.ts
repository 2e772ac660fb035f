import { parseArgs } from 'node:util';
import { MissingProgramError } from '../servers/index.js';
import { runFaults } from './fault-run.js';
import { runInvalidations } from './invalidation-run.js';
import { reportOf } from './report.js';

const USAGE = `Usage: npm run chaos -- [--seed 1] [--rounds 3]
       npm run chaos -- --invalidations [--seed 1] [--count 10000]`;

function wholeNumber(option: string, text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new TypeError(`--${option} must be a whole number from 1 to 999999999, not '${text}'`);
}

function readOptions(): { seed: number; rounds: number; count: number; invalidations: boolean } {
  try {
    const { values } = parseArgs({
      options: {
        seed: { type: 'string', default: '1' },
        rounds: { type: 'string', default: '3' },
        count: { type: 'string', default: '10000' },
        invalidations: { type: 'boolean', default: false },
      },
    });
    const [seed, rounds, count] = (['seed', 'rounds', 'count'] as const).map((name) => wholeNumber(name, values[name]));
    return { seed, rounds, count, invalidations: values.invalidations };
  } catch (error) {
    console.error(`${(error as Error).message}\n${USAGE}`);
    return process.exit(2);
  }
}

const { seed, rounds, count, invalidations } = readOptions();
console.log(`Seed ${seed}: ${invalidations ? `${count} invalidations` : `${rounds} round(s) of every fault`}`);
try {
  const findings = await (invalidations
    ? runInvalidations(seed, count, console.log)
    : runFaults(seed, rounds, console.log));
  const { lines, passed } = reportOf(findings);
  console.log(['', ...lines, passed ? 'PASSED' : 'FAILED'].join('\n'));
  process.exitCode = passed ? 0 : 1;
} catch (error) {
  if (!(error instanceof MissingProgramError)) throw error;
  console.error(error.message);
  process.exitCode = 2;
}
