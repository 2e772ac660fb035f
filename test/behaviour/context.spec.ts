import { AsyncLocalStorage } from 'node:async_hooks';
import type { ContextOptions } from 'nestjs-xfetch';
import { killPods, startPod } from '../support/pod.js';
import { gate, until } from '../support/waiting.js';
import { counting, REFRESHED_ON_NEXT_READ, subjectOf, useFleet } from './fleet.js';

const fleet = useFleet();
afterEach(killPods);

const tenants = new AsyncLocalStorage<any>();
const context: ContextOptions = { capture: () => tenants.getStore(), restore: (value, run) => tenants.run(value, run) };
const as = <T>(tenant: unknown, work: () => T) => tenants.run(tenant, work);

test('tenants have separate entries and flights, by decorator and by service', async () => {
  const release = gate();
  const { a, b, load } = await fleet.deploy({}, () => release.opened.then(() => tenants.getStore()), { context });
  const all = ['acme', 'globex', undefined, null, 1, '1', { id: 1 }, { id: 2 }];
  const readAll = (pod: typeof a) =>
    Promise.all([
      Promise.all(all.map((tenant) => as(tenant, () => pod.read(1)))),
      Promise.all(all.map((tenant) => as(tenant, () => pod.cache.getOrCompute('k', load)))),
    ]);
  const concurrent = readAll(a);
  await until(() => load.mock.calls.length === 2 * all.length);
  release.open();
  for (const seen of [await concurrent, await readAll(a), await readAll(a), await readAll(b)]) {
    expect(seen).toEqual([all, all]);
  }
  expect(load).toHaveBeenCalledTimes(2 * all.length);
});

test("get, set and getOrComputeMany use the caller's tenant", async () => {
  const { cache } = await fleet.start({ context });
  await as('acme', () => cache.set('k', 'set by acme'));
  expect(await as('globex', () => cache.get('k'))).toBeUndefined();
  const many = () => cache.getOrComputeMany(['k'], async () => new Map([['k', tenants.getStore()]]));
  expect(await Promise.all([as('acme', many), as('globex', many)])).toEqual([['set by acme'], ['globex']]);
});

test("a worker process sees the reader's tenant, and gives back an instance", async () => {
  const program = new URL('./tenants.pod.ts', import.meta.url);
  const worker = await startPod(program, { ...fleet.options(), worker: true });
  const api = await startPod(program, fleet.options());
  await until(async () => (await api.run('health')).workers === 'alive');
  for (const tenant of ['acme', 'globex']) {
    const refreshed = await until(async () => {
      const account = await api.run('read', tenant);
      expect(account).toEqual({ tenant, since: new Date(5), pid: expect.any(Number) });
      return account.pid !== (await api.run('pid')) && account;
    });
    expect(refreshed).toMatchObject({ pid: await worker.run('pid') });
  }
});

test('invalidateCall with no tenant, during a deploy with two versions, reaches every entry', async () => {
  const load = counting();
  const strict = { ...context, capture: () => tenants.getStore().id, restore: (id, run) => as({ id }, run) };
  const pods = [];
  for (const version of [1, 2]) {
    const Subject = subjectOf({ version }, load);
    const app = await fleet.start({ context: strict }, { providers: [Subject] });
    pods.push({ ...app, subject: app.get(Subject) });
  }
  const readAll = () =>
    Promise.all(pods.flatMap(({ subject }) => [1, 2].map((id) => as({ id }, () => subject.read(7)))));
  await readAll();
  expect(Math.max(...(await readAll()))).toBe(4);
  await pods[0].cache.invalidateCall(pods[0].subject, 'read', 7);
  await fleet.caughtUp(pods[1], pods[0]);
  expect(new Set(await readAll())).toEqual(new Set([5, 6, 7, 8]));
});

test('context: false gives all tenants one entry, whose load sees none of them', async () => {
  const { a, load } = await fleet.deploy({ context: false }, () => tenants.getStore() ?? 'nobody', { context });
  for (const tenant of ['acme', 'globex']) {
    expect(await as(tenant, () => a.read())).toBe('nobody');
    expect(await as(tenant, () => a.cache.getOrCompute('k', load, { context: false }))).toBe('nobody');
  }
  expect(load).toHaveBeenCalledTimes(2);
});

test('a request that changes its tenant right after the call leaves no wrong entry', async () => {
  const { a } = await fleet.deploy({}, () => tenants.getStore().id, { context });
  const request = { id: 'acme' };
  const readings = as(request, () => [a.read(), a.cache.getOrCompute('k', () => tenants.getStore().id)]);
  request.id = 'globex';
  expect(await Promise.all(readings)).toEqual(['acme', 'acme']);
});

test('a result is not cached if the tenant changes during the load', async () => {
  const request = { id: 'acme' };
  const load = async () => {
    request.id = 'globex';
    return tenants.getStore().id;
  };
  const { a } = await fleet.deploy({}, load, { context });
  for (const read of [() => a.read(), () => a.cache.getOrCompute('k', load)]) {
    request.id = 'acme';
    await as(request, read);
    expect(await as({ id: 'acme' }, read)).toBe('acme');
  }
});

test('a key function that reads undeclared state makes the worker store nothing', async () => {
  const entry = { ...REFRESHED_ON_NEXT_READ, key: () => tenants.getStore() ?? 'nobody' };
  const { a, b } = await fleet.deploy(entry, () => tenants.getStore() ?? 'nobody', { worker: true });
  await until(async () => {
    expect(await as('acme', () => a.read())).toBe('acme');
    return b.logs.some(({ message }) => message.includes('another key here'));
  });
  expect(await as('acme', () => b.read())).toBe('acme');
});

test.each(['queue', 'local'] as const)('a %s refresh has the tenant and no other ambient state', async (refresh) => {
  const transaction = new AsyncLocalStorage<string>();
  const see = () => [tenants.getStore(), transaction.getStore()];
  const { a, load } = await fleet.deploy({ ...REFRESHED_ON_NEXT_READ, refresh }, see, { context, worker: true });
  await as('acme', () => a.read());
  await as('acme', () => a.expiry());
  await as('acme', () => transaction.run('open', () => a.read()));
  await until(() => load.mock.calls.length === 2);
  expect(load.mock.results[1].value).toEqual(['acme', undefined]);
});

test('a context that is not plain data fails the call, and says so', async () => {
  const { a } = await fleet.deploy({}, counting(), { context });
  for (const read of [() => a.read(), () => a.cache.getOrCompute('k', () => 1)]) {
    await expect(as({ send() {} }, read)).rejects.toThrow(/^context.capture must return plain data.*send/);
  }
});
