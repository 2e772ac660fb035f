import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { monitor } from '../harness/monitor.js';
import type { Probe } from '../harness/probe.js';
import type { Run } from '../harness/run.js';
import type * as TrafficPod from '../probes/traffic-pod.js';
import type { Result } from '../report/result.js';
import { Table } from '../report/table.js';

type Pod = Probe<typeof TrafficPod>;

const MEASURES = ['commands sent', 'commands in scripts', 'messages published', 'messages delivered'] as const;
type Traffic = Record<(typeof MEASURES)[number], number>;

const KEYS = 100;
/** Keys from here on are stored by a pod that has left, so that a lone pod has L2 hits too. */
const STORED_ID = 1000;
const FLEET = 1000;
const FLEET_WIDE = {
  invalidation: 'invalidation',
  stampede: 'miss on every pod at once',
  refresh: 'refresh of a key that is hot on every pod',
};

const columnOf = (pods: number): string => `${pods} pod${pods > 1 ? 's' : ''}`;

interface Observed extends TrafficPod.Counts {
  traffic: Traffic;
  seconds: number;
}

/** What Redis's MONITOR shows, and what the pods count, while `work` runs. */
async function observe(redis: Redis, pods: Pod[], work: () => Promise<unknown>): Promise<Observed> {
  const counts = (): Promise<TrafficPod.Counts[]> => Promise.all(pods.map((pod) => pod.call('counts')));
  const traffic = Object.fromEntries(MEASURES.map((measure) => [measure, 0])) as Traffic;
  const channels = new Map<string, number>();
  const before = await counts();
  const start = performance.now();
  // The pause lets in the commands that the work left running.
  const commands = await monitor(redis, () => work().then(() => sleep(100)));
  const seconds = (performance.now() - start) / 1000;
  for (const { name, firstArgument: channel, inScript } of commands) {
    traffic[inScript ? 'commands in scripts' : 'commands sent']++;
    if (name === 'publish') channels.set(channel!, (channels.get(channel!) ?? 0) + 1);
  }

  for (const [channel, messages] of channels) {
    const [, subscribers] = (await redis.pubsub('NUMSUB', channel)) as [string, number];
    assert.ok(subscribers > 0, `nobody listens to ${channel}`);
    traffic['messages published'] += messages;
    traffic['messages delivered'] += messages * subscribers;
  }
  const after = await counts();
  const grown = (name: keyof TrafficPod.Counts): number =>
    after.reduce((sum, count, index) => sum + count[name] - before[index][name], 0);
  return { traffic, seconds, loads: grown('loads'), l1Hits: grown('l1Hits'), l2Hits: grown('l2Hits') };
}

async function measure(redis: Redis, pods: Pod[], quick: boolean, tables: Table[]): Promise<void> {
  const onAll = (work: (pod: Pod) => Promise<void>) => (): Promise<unknown> => Promise.all(pods.map(work));
  const column = columnOf(pods.length);
  await onAll((pod) => pod.call('read', 'lasting', KEYS, 5))();

  const idle = await observe(redis, pods, () => sleep(quick ? 1000 : 4000));
  const record = (name: string, { traffic, seconds }: Observed, operations: number): void => {
    for (const [index, kind] of MEASURES.entries()) {
      const background = traffic === idle.traffic ? 0 : (idle.traffic[kind] * seconds) / idle.seconds;
      tables[index].add(name, column, Math.round((100 * Math.max(0, traffic[kind] - background)) / operations) / 100);
    }
  };
  record('idle, for each pod and second', idle, pods.length * idle.seconds);

  const miss = await observe(redis, pods, () => pods[0].call('read', 'lasting', 0, KEYS));
  assert.equal(miss.loads, KEYS, 'a miss did not load exactly once');
  record('miss on one pod', miss, KEYS);

  const first = await observe(
    redis,
    pods,
    onAll((pod) => pod.call('read', 'lasting', STORED_ID, KEYS)),
  );
  assert.equal(first.l2Hits, pods.length * KEYS, 'a first read of a stored key was not an L2 hit');
  record('L2 hit', first, first.l2Hits);

  const hit = await observe(
    redis,
    pods,
    onAll((pod) => pod.call('read', 'lasting', STORED_ID, KEYS, 20)),
  );
  // A pod whose heartbeat is late confirms an entry with Redis. That traffic is counted here too.
  assert.equal(hit.loads, 0, 'a repeated read called the origin');
  assert.ok(hit.l1Hits >= 0.99 * pods.length * KEYS * 20, 'repeated reads were not L1 hits');
  record('L1 hit', hit, hit.l1Hits);

  const invalidation = await observe(redis, pods, () => pods[0].call('invalidate', STORED_ID, KEYS));
  record(FLEET_WIDE.invalidation, invalidation, KEYS);

  const stampede = await observe(
    redis,
    pods,
    onAll((pod) => pod.call('read', 'slow', 0, 10)),
  );
  assert.equal(stampede.loads, 10, `10 keys that every pod missed took ${stampede.loads} loads`);
  record(FLEET_WIDE.stampede, stampede, 10);

  await onAll((pod) => pod.call('read', 'expiring', 0, 50))();
  const refresh = await observe(
    redis,
    pods,
    onAll((pod) => pod.call('keepHot', 50, quick ? 4500 : 8500)),
  );
  assert.ok(refresh.loads >= 50, 'the hot keys were not refreshed');
  record(FLEET_WIDE.refresh, refresh, refresh.loads);
}

export async function traffic(run: Run): Promise<Result> {
  const url = await run.redis();
  const redis = new Redis(url);
  run.defer(async () => redis.disconnect());
  const tables = MEASURES.map((kind) => new Table(`Redis ${kind} for each operation, net of idle traffic`));

  const sizes = [1, 4, 16].filter((size) => run.wants('xfetch', columnOf(size)));
  for (const size of sizes) {
    const [writer, ...pods] = Array.from({ length: size + 1 }, (_, index) =>
      run.probe<typeof TrafficPod>('traffic-pod', `pod ${index} of ${size}`),
    );
    await Promise.all([writer, ...pods].map((pod) => pod.call('open', url, `pods-${size}`)));
    await writer.call('read', 'lasting', STORED_ID, KEYS);
    await writer.stop();
    await measure(redis, pods, run.options.quick, tables);
    await Promise.all(pods.map((pod) => pod.stop()));
  }
  if (sizes.includes(4) && sizes.includes(16)) tables.forEach(extrapolate);
  return { tables, findings: [] };
}

/** Continues the straight line through 4 and 16 pods, for the operations that involve every pod. */
function extrapolate(table: Table): void {
  for (const row of Object.values(FLEET_WIDE)) {
    const [at4, at16] = [4, 16].map((size) => table.get(row, columnOf(size)));
    table.add(row, '1,000 pods, extrapolated', at16 + (Math.max(0, at16 - at4) / (16 - 4)) * (FLEET - 16));
  }
}
