import type { Pod } from '../support/pod.js';
import { until } from '../support/waiting.js';
import { askForRefreshes, count, inScene, linesOf, nextValue, type Scene } from './scene.js';

describe('a hot key is taken over before any read waits', () => {
  async function expectTakeover(scene: Scene, api: Pod) {
    await api.run('keepReading', 'hot', 1);
    await nextValue(api, api);
    expect(await api.run('seen')).toMatchObject({ waits: 0, errors: 0 });
    expect(await count(api, 'takeovers')).toBeGreaterThan(0);
    await api.run('stopReading');
    const jobKey = await api.run('queueKey', (await api.run('look', 'hot', 1)).key);
    await until(async () => (await scene.redis.client.exists(jobKey)) === 0);
  }

  test(
    'from a worker whose every slot is busy',
    inScene(async (scene) => {
      const [api, worker] = await Promise.all([scene.api(), scene.pod({ worker: { concurrency: 1 } })]);
      await worker.run('origin', 'hang');
      await askForRefreshes(api, ['a', 'b', 'c']);
      await until(async () => (await worker.run('calls')).length === 1);
      await expectTakeover(scene, api);
      expect(await worker.run('calls')).toEqual(['a']);
    }),
  );

  describe.each([
    ['lacking', 'this worker has no such method'],
    ['older', 'Its version differs'],
  ])('from a worker on a deploy that is %s', (DEPLOY, reason) => {
    test(
      'and which says why it skips the job',
      inScene(async (scene) => {
        const [api, worker] = await Promise.all([scene.api(), scene.pod({}, { DEPLOY })]);
        await expectTakeover(scene, api);
        expect(await worker.run('calls')).toEqual([]);
        expect(linesOf(worker, reason)).toHaveLength(1);
      }),
    );
  });
});

/** Gives an API pod that reads a key, and a worker that is in the middle of refreshing it. */
async function midJob(scene: Scene, method = 'hot') {
  const [api, worker] = await scene.pair();
  await worker.run('origin', 'hang');
  await api.run('keepReading', method, 1);
  await until(async () => (await worker.run('calls')).length > 0);
  return [api, worker];
}

test.concurrent(
  'after failed jobs, which no reader sees, the worker refreshes the key again',
  inScene(async (scene) => {
    const [api, worker] = await scene.pair();
    await worker.run('origin', 'fail');
    await api.run('keepReading', 'hot', 'secret');
    await until(async () => (await worker.run('calls')).length >= 3);
    await worker.run('origin', 'answer');
    await nextValue(api, worker);
    expect((await api.run('seen')).errors).toBe(0);
    expect(linesOf(worker, 'A refresh of hot failed')).toHaveLength(1);
    expect(worker.output()).not.toContain('secret');
  }),
);

test.concurrent(
  'when a worker is killed in mid-job, the reader loads the key, and the next worker refreshes it again',
  inScene(async (scene) => {
    const [api, worker] = await midJob(scene);
    const loaded = nextValue(api, api);
    await worker.kill();
    await loaded;
    await nextValue(api, await scene.pod());
    expect((await api.run('seen')).errors).toBe(0);
  }),
);

test.concurrent(
  'when a worker is frozen in mid-job and thawed after a takeover, its result reaches nobody',
  inScene(async (scene) => {
    const [api, worker] = await midJob(scene);
    const pid = await worker.run('pid');
    worker.freeze();
    await nextValue(api, api);
    worker.thaw();
    await worker.run('origin', 'answer');
    await nextValue(api, worker);
    const { values, errors } = await api.run('seen');
    expect(values).not.toContainEqual({ input: 1, pid, serial: 1 });
    expect(errors).toBe(0);
  }),
);

test.concurrent(
  'a job that hangs ends at its timeout, and frees its key',
  inScene(async (scene) => {
    const [api, worker] = await midJob(scene, 'impatient');
    await nextValue(api, api);
    await until(() => linesOf(worker, 'failed with XFetchTimeoutError').length === 1);
    await until(async () => (await worker.run('calls')).length >= 2);
    expect((await api.run('seen')).errors).toBe(0);
  }),
);

describe.each([
  ['its hash', (id: string) => [id]],
  ['its lock', (id: string) => [`${id}:lock`]],
  ['the lists that hold it', () => ['wait', 'active', 'marker', 'meta']],
])('a job that loses %s to eviction', (lost, keysOf) => {
  async function evict({ redis }: Scene, api: Pod) {
    const { key } = await api.run('look', 'hot', 1);
    return redis.client.del(await Promise.all(keysOf(key).map((name) => api.run('queueKey', name))));
  }

  test.concurrent(
    'while it runs leaves no stuck key',
    inScene(async (scene) => {
      const [api, worker] = await midJob(scene);
      expect(await evict(scene, api)).toBeGreaterThan(0);
      await worker.run('origin', 'answer');
      await nextValue(api, worker);
      expect((await api.run('seen')).errors).toBe(0);
    }),
  );

  if (lost === 'its lock') return;
  test.concurrent(
    'while it waits leaves no stuck key',
    inScene(async (scene) => {
      const api = await scene.api();
      await api.run('keepReading', 'hot', 1);
      await until(async () => (await api.run('look', 'hot', 1)).job === 'waiting' && evict(scene, api));
      await nextValue(api, await scene.pod());
      expect((await api.run('seen')).errors).toBe(0);
    }),
  );
});
