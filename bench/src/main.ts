import { cpus, loadavg } from 'node:os';
import { Redis } from 'ioredis';
import { readCommandLine } from './command-line.js';
import { Run } from './harness/run.js';
import { CHART_SUITES, drawChart } from './report/chart.js';
import { PUBLISHED_CHART, resultPath, save } from './report/files.js';
import { summariseProfile } from './report/profile.js';
import { isMet, type Result, toMarkdown } from './report/result.js';
import { recallRivals, rememberRivals } from './report/rivals.js';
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

const { suites, options } = readCommandLine(Object.keys(SUITES));
const results: Record<string, Result> = {};
const report: string[] = [];

function print(text: string): void {
  report.push(text);
  console.log(`${text}\n`);
}

async function describeMachine(): Promise<string> {
  const run = new Run(options);
  const redis = new Redis(await run.redis());
  const [, version] = /redis_version:(\S+)/.exec(await redis.info('server'))!;
  redis.disconnect();
  await run.close();
  return `${cpus().length} x ${cpus()[0].model}, Node ${process.version}, Redis ${version}`;
}

async function runSuite(name: string): Promise<void> {
  const rivals = { all: undefined, fastest: recallRivals(name), none: [] }[options.peers];
  const run = new Run(options, rivals);
  const start = performance.now();
  try {
    results[name] = await SUITES[name](run);
    print(toMarkdown(name, results[name]));
    if (!rivals && !options.match) rememberRivals(name, results[name]);
  } catch (error) {
    process.exitCode = 1;
    print(`## ${name}\n\n**Failed.** ${(error as Error).message}`);
  } finally {
    await run.close();
  }
  for (const [cell, profile] of run.profiles) {
    print(summariseProfile(cell, profile).toMarkdown());
    save(resultPath(`${`${name} ${cell}`.replaceAll(/\W+/g, '-')}.cpuprofile`), JSON.stringify(profile));
  }
  console.error(`(${name} took ${Math.round((performance.now() - start) / 1000)} s)\n`);
}

const machine = await describeMachine();
const kind = options.quick ? 'medians of a quick run' : 'medians';
print(`# Benchmarks\n\n${machine}. Load average at the start: ${loadavg()[0].toFixed(1)}. Figures are ${kind}.`);
for (const name of suites.length > 0 ? suites : Object.keys(SUITES)) {
  const lacksTraces = name === 'hit-ratio' && suites.length === 0 && !options.traces;
  if (lacksTraces) print(`## ${name}\n\nNot run: it needs --traces PATH.`);
  else await runSuite(name);
}

const verdicts = Object.values(results).flatMap(({ findings }) => findings.flatMap((finding) => isMet(finding) ?? []));
if (verdicts.length > 0) print(`${verdicts.filter(Boolean).length} of ${verdicts.length} measured targets met.`);
if (Object.values(results).every(({ tables }) => tables.every((table) => table.isEmpty))) {
  console.error('No cell was measured.');
  process.exitCode = 1;
}
save(resultPath('report.md'), `${report.join('\n\n')}\n`);
save(resultPath('results.json'), JSON.stringify({ machine, args: process.argv.slice(2), results }, null, 2));

const chart = drawChart(results, machine);
if (chart) {
  save(resultPath('benchmarks.svg'), chart);
  const isThorough = !options.quick && options.peers === 'all' && !options.match && !options.profile;
  if (isThorough && CHART_SUITES.every((name) => name in results)) save(PUBLISHED_CHART, chart);
}
