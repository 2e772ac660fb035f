import { setTimeout as sleep } from 'node:timers/promises';
import { Relay } from '../../scripts/chaos/relay.js';
import type { Pod } from '../support/pod.js';
import { until } from '../support/waiting.js';
import { askForRefreshes, count, inScene, linesOf, nextValue, type Server } from './scene.js';

const faults = {
  killed: { begin: (redis: Server) => redis.kill(), end: (redis: Server) => redis.restart() },
  frozen: { begin: async (redis: Server) => redis.freeze(), end: async (redis: Server) => redis.thaw() },
};

/** Neither ioredis nor BullMQ prints anything of its own. */
function expectOnlyOwnLines(...pods: Pod[]) {
  const lines = pods.flatMap((pod) => pod.output().trim().split('\n'));
  expect(lines.filter((line) => !line.startsWith('[Nest]'))).toEqual([]);
}

describe.each(['killed', 'frozen'] as const)('jobs flow again, unaided,', (state) => {
  const { begin, end } = faults[state];

  test.concurrent(
    `after Redis was ${state}`,
    inScene(async (scene) => {
      const [api, worker] = await scene.pair();
      await api.run('keepReading', 'hot', 1);
      await nextValue(api, worker);
      await begin(scene.redis);
      // For a frozen server, past the timeouts of the producer's and the worker's sockets.
      await sleep(state === 'frozen' ? 9000 : 0);
      await nextValue(api, api);
      await end(scene.redis);
      await nextValue(api, worker);
      expect((await api.run('seen')).errors).toBe(0);
      expectOnlyOwnLines(api, worker);
    }),
  );

  test.concurrent(
    `after a boot with Redis ${state}`,
    inScene(async (scene) => {
      await begin(scene.redis);
      const [api, worker] = await scene.pair();
      await api.run('keepReading', 'hot', 1);
      for (let i = 0; i < 2; i++) await nextValue(api, api);
      await end(scene.redis);
      await nextValue(api, worker);
      expect((await api.run('seen')).errors).toBe(0);
      expectOnlyOwnLines(api, worker);
    }),
  );

  test.concurrent(
    `after the server of queue.redis was ${state}, which the pods report`,
    inScene(async (scene) => {
      const jobs = await scene.server();
      const [api, worker] = await scene.pair({ queue: { redis: jobs.url } });
      await api.run('keepReading', 'hot', 1);
      await nextValue(api, worker);
      expect(await scene.redis.client.keys('*xfetch-refresh*')).toEqual([]);
      expect(await jobs.client.keys('xf:shop:*')).toEqual([]);

      await begin(jobs);
      await nextValue(api, api);
      await until(async () => (await api.run('health')).workers === 'none');
      expect(await api.run('health')).toMatchObject({ status: 'degraded', redis: 'up' });
      expect(linesOf(api, 'Refresh jobs could not be queued')).toHaveLength(1);
      expect(await count(api, 'takeovers').then(async (n) => n + (await count(api, 'localRefreshes')))).toBeGreaterThan(
        0,
      );

      await end(jobs);
      await nextValue(api, worker);
      await until(async () => (await api.run('health')).status === 'up');
      expect((await api.run('seen')).errors).toBe(0);
    }),
  );
});

test.concurrent(
  'jobs follow an address to the new master when the old one is demoted and keeps its connections',
  inScene(async (scene) => {
    const next = await scene.server();
    const relay = new Relay(scene.redis.port);
    scene.atEnd(() => relay.close());
    const [api, worker] = await scene.pair({ redis: await relay.listen() });
    await api.run('keepReading', 'hot', 1);
    await nextValue(api, worker);
    relay.port = next.port;
    await scene.redis.client.replicaof('127.0.0.1', next.port);
    await nextValue(api, worker);
    expect((await api.run('seen')).errors).toBe(0);
  }),
);

test.concurrent(
  'a full Redis under noeviction does not spin the worker, which takes its jobs once there is room',
  inScene(async (scene) => {
    const { client } = scene.redis;
    const api = await scene.api();
    await askForRefreshes(api, ['a', 'b', 'c']);
    await until(async () => (await api.run('adds')) === 3);
    await client.config('SET', 'maxmemory-policy', 'noeviction', 'maxmemory', '1');
    const worker = await scene.pod();
    await api.run('keepReading', 'hot', 1);
    await until(() => linesOf(worker, 'Redis refused the worker: OOM').length > 0);

    const commands = async () => Number(/total_commands_processed:(\d+)/.exec(await client.info('stats'))![1]);
    const [before, startedAt] = [await commands(), performance.now()];
    for (let i = 0; i < 2; i++) await nextValue(api, api);
    const perSecond = (((await commands()) - before) * 1000) / (performance.now() - startedAt);
    // Heartbeats, with the commands inside their scripts, make about 50. A worker that spins makes thousands.
    expect(perSecond).toBeLessThan(300);

    await client.config('SET', 'maxmemory', '0');
    await until(async () => (await worker.run('calls')).includes('c'));
    await nextValue(api, worker);
    expect((await api.run('seen')).errors).toBe(0);
    expect(linesOf(worker, 'Redis refused the worker')).toHaveLength(1);
    expectOnlyOwnLines(api, worker);
  }),
);

describe.each(['allkeys-lru', 'volatile-lru'])('a Redis that evicts under %s', (policy) => {
  test.concurrent(
    'leaves no key stuck',
    inScene(async (scene) => {
      const { client } = scene.redis;
      const [api, worker] = await scene.pair();
      await worker.run('origin', 'hang');
      await api.run('keepReading', 'hot', 1);
      await until(async () => (await worker.run('calls')).length > 0);
      await askForRefreshes(
        api,
        Array.from({ length: 20 }, (_, i) => `key ${i}`),
      );
      await until(async () => (await worker.run('calls')).length >= 16);

      await client.config('SET', 'maxmemory-policy', policy, 'maxmemory', '1');
      await until(async () => Number(/evicted_keys:(\d+)/.exec(await client.info('stats'))![1]) > 20);
      await client.config('SET', 'maxmemory', '0');
      await worker.run('origin', 'answer');
      await nextValue(api, worker);
      await api.run('stopReading');
      await until(async () => (await api.run('jobs')).length === 0);
      expect((await api.run('seen')).errors).toBe(0);
      expectOnlyOwnLines(api, worker);
    }),
  );
});
