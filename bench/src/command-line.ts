import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import type { Options } from './harness/run.js';

const USAGE = `npm run bench -- [SUITE...] [OPTION...]

  --quick         fewer and shorter samples
  --ours          only this library
  --fastest       this library, the floors and the peers that led the suite's last run with all
  --match REGEX   only the cells whose "subject: scenario" matches, such as '^xfetch: row$'
  --profile       a CPU profile of each cell that runs
  --traces PATH   a trace, or a folder of them, for hit-ratio`;

/** Exits with the usage when the command line asks for it or is wrong. */
export function readCommandLine(known: string[]): { suites: string[]; options: Options } {
  const usage = `${USAGE}\n\nSuites: ${known.join(', ')}`;
  try {
    const flag = { type: 'boolean', default: false } as const;
    const text = { type: 'string' } as const;
    const { values, positionals } = parseArgs({
      allowPositionals: true,
      options: { quick: flag, ours: flag, fastest: flag, profile: flag, help: flag, match: text, traces: text },
    });
    if (values.help) {
      console.log(usage);
      process.exit(0);
    }
    const unknown = positionals.find((name) => !known.includes(name));
    if (unknown !== undefined) throw new Error(`Unknown suite '${unknown}'`);
    if (values.ours && values.fastest) throw new Error('Give --ours or --fastest, not both');
    // npm runs a script in the package's folder, and keeps the caller's in INIT_CWD.
    const traces = values.traces && resolve(process.env.INIT_CWD ?? '.', values.traces);
    if (traces && !existsSync(traces)) throw new Error(`--traces: ${traces} does not exist`);
    const options: Options = {
      quick: values.quick,
      peers: values.ours ? 'none' : values.fastest ? 'fastest' : 'all',
      match: values.match === undefined ? undefined : new RegExp(values.match),
      profile: values.profile,
      traces,
    };
    return { suites: positionals, options };
  } catch (error) {
    console.error(`${(error as Error).message}\n\n${usage}`);
    process.exit(2);
  }
}
