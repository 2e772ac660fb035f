import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { interleave, type Run } from '../harness/run.js';
import type * as HttpPod from '../probes/http-pod.js';
import { type Finding, type Result, speedUp } from '../report/result.js';
import { Table } from '../report/table.js';
import { row } from '../values.js';

const OURS: HttpPod.Variant[] = ['xfetch', 'xfetch, readonly'];
const VARIANTS: HttpPod.Variant[] = [...OURS, 'constant handler', "Nest's interceptor"];
const CONNECTIONS = 64;
const P50 = 'p50 on one connection, ms';
const MS_PER: Record<string, number> = { us: 0.001, ms: 1, s: 1000 };

async function wrk(
  url: string,
  connections: number,
  seconds: number,
): Promise<{ rate: number; p50: number; p99: number }> {
  assert.deepEqual(await (await fetch(url)).json(), row(1));
  const { stdout } = await promisify(execFile)('wrk', [
    '-t1',
    `-c${connections}`,
    `-d${seconds}s`,
    '--timeout',
    '30s',
    '--latency',
    url,
  ]).catch((cause: unknown) =>
    Promise.reject(new Error('wrk did not run. To install it: apt-get install wrk', { cause })),
  );
  assert.doesNotMatch(stdout, /Non-2xx|Socket errors/);
  const percentile = (percent: number): number => {
    const [, amount, unit] = new RegExp(`^ +${percent}% +([\\d.]+)(\\w+)`, 'm').exec(stdout)!;
    return Number(amount) * MS_PER[unit];
  };
  return { rate: Number(/Requests\/sec: +([\d.]+)/.exec(stdout)![1]), p50: percentile(50), p99: percentile(99) };
}

export async function http(run: Run): Promise<Result> {
  const redisUrl = await run.redis();
  const [rounds, seconds] = run.options.quick ? [1, 2] : [5, 2];
  const table = new Table(`HTTP, one pod, ${CONNECTIONS} connections, TTL 1 s, origin 5 ms`, 'higher');
  const pods = [];
  for (const variant of run.subjects(VARIANTS).filter((name) => run.wants(name, 'HTTP'))) {
    const probe = run.probe<typeof HttpPod>('http-pod', variant);
    const url = await probe.call('listen', variant, redisUrl);
    await wrk(url, CONNECTIONS, seconds);
    pods.push({ variant, probe, url });
  }

  for (const { variant, probe, url } of interleave(pods, rounds)) {
    const before = await probe.call('originCalls');
    const loaded = await wrk(url, CONNECTIONS, seconds);
    const originCalls = (await probe.call('originCalls')) - before;
    assert.ok(variant === 'constant handler' || originCalls > 0, `${variant} saw no expiry`);
    table.addRow(variant, {
      'req/s': loaded.rate,
      'p99, ms': loaded.p99,
      'origin calls/s': originCalls / seconds,
      [P50]: (await wrk(url, 1, 1)).p50,
    });
  }

  for (const { probe, url } of run.options.profile ? pods : []) {
    await run.profiled(probe, 'HTTP', () => wrk(url, CONNECTIONS, seconds));
  }

  const findings = OURS.flatMap((ours): Finding[] => {
    const cell = `${ours}: HTTP`;
    const rate = table.get(ours, 'req/s');
    const share = (100 * rate) / table.get('constant handler', 'req/s');
    return [
      { cell, measure: '% of the constant handler', value: share, target: ['at least', 95], rival: 'constant handler' },
      { cell, measure: 'req/s', value: rate, target: ['at least', 60_000] },
      { cell, measure: P50, value: table.get(ours, P50), target: ['at most', 0.15] },
      { ...speedUp(table, ours, 'req/s', ["Nest's interceptor"]), cell },
    ];
  });
  return { tables: [table], findings };
}
