import { execFile } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import type { Pod } from '../support/pod.js';
import { until } from '../support/waiting.js';
import { askForRefreshes, count, inScene, nextValue, type Scene } from './scene.js';

const CLEAN = { code: 0, inTime: true, foreignLines: null };

/** The time is from `app.close()` until the process has ended by itself. */
async function exitOf(pod: Pod) {
  const startedAt = performance.now();
  const code = await Promise.race([pod.close(), sleep(15_000, 'still running', { ref: false })]);
  const tookMs = performance.now() - startedAt;
  return { code, inTime: tookMs < 10_000 || tookMs, foreignLines: pod.output().match(/^(?!\[Nest\]).+/gm) };
}

/** Leaves `api` with a refresh pending, and `worker` in the middle of it. */
async function midJob(scene: Scene) {
  const [api, worker] = await scene.pair();
  await worker.run('origin', 'hang');
  await askForRefreshes(api, ['slow']);
  await until(async () => (await worker.run('calls')).length === 1);
  return [api, worker];
}

const states: Record<string, (scene: Scene) => unknown> = {
  up: () => {},
  frozen: ({ redis }) => redis.freeze(),
  dead: ({ redis }) => redis.kill(),
};

describe.each(Object.keys(states))('with Redis %s, app.close() lets the process exit within 10 s', (state) => {
  test.concurrent(
    'on an idle worker, and on pods with a hung job, a pending refresh and an invalidation to send',
    inScene(async (scene) => {
      const [api, worker] = await midJob(scene);
      const idle = await scene.pod();
      await states[state](scene);
      const closing = exitOf(idle);
      await Promise.all([api, worker].map((pod) => pod.run('invalidate', 'key')));
      expect(await Promise.all([closing, exitOf(api), exitOf(worker)])).toEqual([CLEAN, CLEAN, CLEAN]);
    }),
  );

  test.concurrent(
    'straight after a boot in that state',
    inScene(async (scene) => {
      await states[state](scene);
      expect(await exitOf(await scene.pod())).toEqual(CLEAN);
    }),
  );
});

test.concurrent(
  'a worker that closes finishes its job, and leaves nothing of it in the queue',
  inScene(async (scene) => {
    const [api, worker] = await scene.pair();
    const pid = await worker.run('pid');
    await api.run('keepReading', 'hot', 1);
    await until(async () => (await worker.run('calls')).length === 1);
    await api.run('stopReading');
    expect(await exitOf(worker)).toEqual(CLEAN);
    expect(await api.run('jobs')).toEqual([]);
    await until(async () => (await api.run('call', 'hot', 1)).pid === pid);
  }),
);

test.concurrent(
  'a worker that gives up on a hung job frees its lease for other pods',
  inScene(async (scene) => {
    const [api, worker] = await midJob(scene);
    expect((await api.run('look', 'patient', 'slow')).lease).toBeDefined();
    expect(await exitOf(worker)).toEqual(CLEAN);
    expect(await scene.redis.client.keys('*:lease')).toEqual([]);
  }),
);

test.concurrent(
  'drain() waits for the running job, leaves later ones to other workers, and the pod still answers',
  inScene(async (scene) => {
    const [api, worker] = await midJob(scene);
    let drained = false;
    const draining = worker.run('drain').then(() => (drained = true));
    await worker.run('pid');
    await askForRefreshes(api, ['later']);
    await until(async () => (await api.run('adds')) === 2);
    expect(drained).toBe(false);

    await worker.run('origin', 'answer');
    await draining;
    expect(await worker.run('call', 'patient', 'slow')).toMatchObject({ pid: await worker.run('pid') });
    await until(async () => (await api.run('health')).workers === 'none');
    const next = await scene.pod();
    await until(async () => (await next.run('calls')).includes('later'));
    expect(await worker.run('calls')).toEqual(['slow']);

    await worker.run('keepReading', 'hot', 1);
    await nextValue(worker, worker);
    expect(await count(worker, 'misses')).toBeGreaterThanOrEqual(2);
    expect(await worker.run('adds')).toBe(0);
  }),
);

test.concurrent(
  'a testing module that fails to compile has opened no connection, and its process exits',
  inScene(async ({ redis }) => {
    const args = ['build/test/jobs/uncompiled.program.js', redis.url];
    const { stdout } = await promisify(execFile)(process.execPath, args, { timeout: 30_000 });
    expect(stdout).toContain('a provider failed');
    expect(await redis.client.info('stats')).toMatch(/^total_connections_received:1\s/m);
  }),
);
