import { until } from '../support/waiting.js';
import { askForRefreshes, count, inScene, linesOf, nextValue } from './scene.js';

test(
  'a hot key that three pods serve from L1 gets one job, and all of them and Redis get its value',
  inScene(async (scene) => {
    const [worker, late, ...apis] = await Promise.all([
      scene.pod(),
      scene.api(),
      scene.api(),
      scene.api(),
      scene.api(),
    ]);
    await Promise.all(apis.map((api) => api.run('keepReading', 'hot', 1)));
    const [fresh, ...others] = await Promise.all(apis.map((api) => nextValue(api, worker)));
    await Promise.all(apis.map((api) => api.run('stopReading')));

    expect(others).toEqual([fresh, fresh]);
    expect(await late.run('call', 'hot', 1)).toEqual(fresh);
    expect(await count(late, 'l2Hits')).toBe(1);
    expect(await worker.run('calls')).toEqual([1]);
    const adds = await Promise.all(apis.map((api) => api.run('adds')));
    expect(Math.max(...adds)).toBe(1);
    for (const api of apis) expect(await api.run('seen')).toMatchObject({ waits: 0, errors: 0, values: [{}, fresh] });
  }),
);

test.concurrent(
  "a job's id is its cache key, whatever the arguments, and pods that ask together share the job",
  inScene(async (scene) => {
    const apis = await Promise.all([scene.api(), scene.api()]);
    const inputs = [7, '7', 'a:b', 'a-b', 'wait', '', '{x}', 'é'.repeat(500), { since: new Date(5), ids: [1n] }];
    for (const api of apis) await askForRefreshes(api, inputs);
    for (const api of apis) await until(async () => (await api.run('adds')) === inputs.length);

    const keys = await Promise.all(inputs.map(async (input) => (await apis[0].run('look', 'patient', input)).key));
    const jobs = await apis[0].run<any[]>('jobs');
    expect(jobs).toHaveLength(inputs.length);
    expect(new Set(jobs.map(({ id }) => id))).toEqual(new Set(keys));
    for (const key of keys) expect(await scene.redis.client.exists(`xf:shop:${key}`)).toBe(1);
    const data = { format: 1, input: expect.any(String), version: expect.any(Number), remainingMs: expect.any(Number) };
    expect(jobs[0]).toEqual({ id: expect.any(String), name: 'patient', data });

    const worker = await scene.pod();
    await until(async () => (await worker.run('jobs')).length === 0);
    expect(await worker.run('calls')).toEqual(inputs);
  }),
);

test.concurrent(
  'queue.maxWaiting holds across pods, and the refreshes past it run in-process',
  inScene(async (scene) => {
    const options = { queue: { maxWaiting: 50 } };
    const apis = await Promise.all([scene.api(options), scene.api(options), scene.api(options)]);
    const inputsOf = (pod: number) => Array.from({ length: 200 }, (_, i) => pod * 1000 + i);
    await Promise.all(apis.map((api, pod) => askForRefreshes(api, inputsOf(pod))));

    const waiting = async () => (await apis[0].run('jobs')).length;
    const local = async () =>
      (await Promise.all(apis.map((api) => count(api, 'localRefreshes')))).reduce((a, b) => a + b);
    await until(async () => (await local()) >= 550 && (await local()) + (await waiting()) === 600);
    expect(await waiting()).toBeLessThanOrEqual(50);
    for (const api of apis) expect(linesOf(api, 'at queue.maxWaiting (50)')).toHaveLength(1);

    await askForRefreshes(apis[0], inputsOf(3));
    await until(async () => (await local()) === 750);
    expect(await waiting()).toBe(50);
  }),
);

test.concurrent(
  'a worker runs no more jobs at once than its concurrency',
  inScene(async (scene) => {
    const [api, worker] = await Promise.all([scene.api(), scene.pod({ worker: { concurrency: 3 } })]);
    await worker.run('origin', 'hang');
    await askForRefreshes(api, [1, 2, 3, 4, 5, 6, 7, 8]);
    await until(async () => (await api.run('adds')) === 8 && (await worker.run('calls')).length >= 3);
    expect(await scene.redis.client.llen(await api.run('queueKey', 'wait'))).toBe(5);
    await worker.run('origin', 'answer');
    await until(async () => (await api.run('jobs')).length === 0);
    expect(await worker.run('calls')).toHaveLength(8);
  }),
);

test.concurrent(
  'damaged jobs and jobs of a newer format are dropped without a load, and the worker carries on',
  inScene(async (scene) => {
    const { client } = scene.redis;
    const api = await scene.api();
    await askForRefreshes(api, ['real']);
    const [{ id, data }] = await until(async () => ((await api.run('adds')) ? api.run('jobs') : undefined));
    await client.hset(await api.run('queueKey', id), 'data', JSON.stringify({ ...data, format: 2 }));

    const damaged = [null, 'text', [], {}, { ...data, version: 'x' }, { ...data, input: 5 }, data];
    for (const input of ['', '{', '[1]', '["secret"]', '[[[]]]', '[{"__proto__":1}]']) damaged.push({ ...data, input });
    for (const other of damaged) await api.run('addJob', 'patient', other);
    for (const name of ['constructor', '__proto__', 'Shop.unknown']) await api.run('addJob', name, data);
    await api.run('addJob', 'patient', data, 'not-json');
    await client.hset(await api.run('queueKey', 'not-json'), 'data', '{"secret');
    await client.lpush(await api.run('queueKey', 'wait'), 'evicted');

    const worker = await scene.pod();
    const lists = await Promise.all(['wait', 'active'].map((name) => api.run('queueKey', name)));
    await until(async () => (await client.exists(lists)) === 0);
    expect(await api.run('jobs')).toEqual([]);
    expect(await worker.run('calls')).toEqual([]);
    expect(linesOf(worker, 'damaged or from a newer release')).toHaveLength(1);
    expect(worker.output()).not.toMatch(/secret|ERROR/);

    await askForRefreshes(api, ['next']);
    await until(async () => (await worker.run('calls')).includes('next'));
  }),
);

describe.each(['lenient', 'strict'])('a %s key function that reads undeclared request state', (method) => {
  test.concurrent(
    'is refreshed nowhere, so its reader never gets what was loaded without that state',
    inScene(async (scene) => {
      const [api, worker] = await scene.pair();
      await api.run('keepReading', method);
      await until(async () => linesOf(worker, 'state that context does not declare').length > 0);
      await until(async () => (await api.run('seen')).values.length >= 2);

      const { values, errors } = await api.run('seen');
      expect(new Set(values.map(({ input }: any) => input))).toEqual(new Set(['ann']));
      expect(errors).toBe(0);
      expect(await worker.run('calls')).toEqual([]);
      expect(await api.run('calls')).not.toContain('nobody');
      expect(await scene.redis.client.keys('*nobody*')).toEqual([]);
    }),
  );
});
