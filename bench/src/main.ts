import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { type Options, Run } from './harness/run.js';
import { drawChart } from './report/chart.js';
import { summariseProfile } from './report/profile.js';
import { isMet, measuredTargets, type Result, toMarkdown } from './report/result.js';
import { expiry } from './suites/expiry.js';
import { memory, stalls } from './suites/footprint.js';
import { hitRatio } from './suites/hit-ratio.js';
import { http } from './suites/http.js';
import { l1 } from './suites/l1.js';
import { l2, miss } from './suites/redis-tier.js';
import { traffic } from './suites/traffic.js';
import { trips } from './suites/trips.js';

const SUITES: Record<string, (run: Run) => Promise<Result>> = {
  l1,
  l2,
  miss,
  trips,
  http,
  expiry,
  'hit-ratio': hitRatio,
  memory,
  stalls,
  traffic,
};
const USAGE = `npm run bench -- [SUITE...] [--quick] [--ours] [--match REGEX] [--cpu-prof] [--traces PATH]
Suites: ${Object.keys(SUITES).join(', ')}`;
const RESULTS = fileURLToPath(new URL('../results', import.meta.url));
const PUBLISHED_CHART = fileURLToPath(new URL('../../docs/images/benchmarks.svg', import.meta.url));

function readCommandLine(): { suites: string[]; options: Options } {
  try {
    const { values, positionals } = parseArgs({
      allowPositionals: true,
      options: {
        quick: { type: 'boolean', default: false },
        ours: { type: 'boolean', default: false },
        match: { type: 'string' },
        'cpu-prof': { type: 'boolean' },
        traces: { type: 'string' },
      },
    });
    const unknown = positionals.find((name) => !Object.hasOwn(SUITES, name));
    if (unknown !== undefined) throw new Error(`Unknown suite '${unknown}'`);
    const options = {
      quick: values.quick,
      ours: values.ours,
      match: values.match === undefined ? undefined : new RegExp(values.match),
      profileDir: values['cpu-prof'] ? join(RESULTS, 'profiles') : undefined,
      traces: values.traces && resolve(process.env.INIT_CWD ?? '.', values.traces),
    };
    return { suites: positionals, options };
  } catch (error) {
    console.error(`${(error as Error).message}\n${USAGE}`);
    process.exit(2);
  }
}

function save(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

const { suites, options } = readCommandLine();
const machine = `Node ${process.version}, ${cpus().length} x ${cpus()[0].model}`;
const results: Record<string, Result> = {};
const report: string[] = [];
const print = (text: string): void => {
  report.push(text);
  console.log(`${text}\n`);
};

print(`# Benchmarks\n\n${machine}. Figures are medians${options.quick ? ' of a quick run' : ''}.`);
if (options.profileDir) {
  rmSync(options.profileDir, { recursive: true, force: true });
  mkdirSync(options.profileDir, { recursive: true });
}
for (const name of suites.length > 0 ? suites : Object.keys(SUITES)) {
  if (name === 'hit-ratio' && suites.length === 0 && !options.traces) {
    print(`## ${name}\n\nNot run: it needs --traces PATH.`);
    continue;
  }
  const run = new Run(name, options);
  const start = performance.now();
  try {
    results[name] = await SUITES[name](run);
    print(toMarkdown(name, results[name]));
  } catch (error) {
    process.exitCode = 1;
    print(`## ${name}\n\n**Failed.** ${(error as Error).message}`);
  } finally {
    await run.close();
  }
  console.error(`(${name} took ${Math.round((performance.now() - start) / 1000)} s)\n`);
}
if (options.profileDir) {
  for (const file of readdirSync(options.profileDir))
    print(summariseProfile(join(options.profileDir, file)).toMarkdown());
}

const targets = Object.values(results).flatMap(measuredTargets);
print(`${targets.filter(isMet).length} of ${targets.length} measured targets met.`);
save(join(RESULTS, 'report.md'), `${report.join('\n\n')}\n`);
save(join(RESULTS, 'results.json'), JSON.stringify({ machine, args: process.argv.slice(2), results }, null, 2));

const chart = drawChart(results);
if (chart) {
  save(join(RESULTS, 'benchmarks.svg'), chart);
  const partial = suites.length > 0 || options.quick || options.ours || options.match || options.profileDir;
  if (!partial && !process.exitCode) save(PUBLISHED_CHART, chart);
}
