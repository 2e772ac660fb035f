import { AsyncLocalStorage, AsyncResource } from 'node:async_hooks';
import { until } from '../support/waiting.js';
import { useFleet } from './fleet.js';

const fleet = useFleet();
/** Runs `work` as another request would. */
const outside = AsyncResource.bind(<T>(work: () => T) => work());

interface Transaction {
  open: boolean;
  row: string;
  hooks: (() => Promise<unknown>)[];
}
const current = new AsyncLocalStorage<Transaction>();
const isActive = () => current.getStore()?.open === true;
const afterSettle = (hook: () => Promise<unknown>) => void current.getStore()!.hooks.push(hook);

describe.each([
  ['transaction(fn)', undefined],
  ['an ambient transaction with afterSettle', { isActive, afterSettle }],
  ['an ambient transaction with isActive alone', { isActive }],
  [
    'an ambient transaction whose isActive gives an object',
    { isActive: () => isActive() && (current.getStore() as any) },
  ],
])('in %s', (_, transactions) => {
  async function database() {
    let committed = 'old';
    const select = () => (isActive() ? current.getStore()!.row : committed);
    const pods = await fleet.deploy({ tags: ['t'] }, select, { transactions });
    const write = async (work: () => Promise<unknown>) => {
      const transaction: Transaction = { open: true, row: 'new', hooks: [] };
      try {
        await current.run(transaction, work);
        committed = transaction.row;
      } finally {
        transaction.open = false;
        await Promise.all(transaction.hooks.map((hook) => hook()));
      }
    };
    const update = (work: () => Promise<unknown>) =>
      transactions ? write(work) : pods.a.cache.transaction(() => write(work));
    return { ...pods, update };
  }

  test('reads see its writes, and a rollback leaves none of them cached', async () => {
    const { a, b, update, load } = await database();
    await Promise.all([a.read('warm'), a.cache.set('warm', 'old')]);
    await a.read('warm');
    const rolledBack = update(async () => {
      expect([await a.read('warm'), await a.read('cold'), await a.cache.getOrCompute('k', load)]).toEqual(
        Array(3).fill('new'),
      );
      expect(await a.cache.getOrComputeMany(['warm'], async () => new Map([['warm', load()]]))).toEqual(['new']);
      expect(await a.cache.get('warm')).toBeUndefined();
      expect(await a.cache.set('set', 'new')).toBe(false);
      expect(await outside(() => a.read('cold'))).toBe('old');
      throw new Error('Roll back');
    });
    await expect(rolledBack).rejects.toThrow(/^Roll back$/);
    for (const { read, cache } of [a, b]) {
      expect([await read('warm'), await read('cold')]).toEqual(['old', 'old']);
      expect([await cache.get('k'), await cache.get('set')]).toEqual([undefined, undefined]);
    }
  });

  test.each([
    ['invalidateTags', (pod: any) => pod.cache.invalidateTags('t')],
    ['clear', (pod: any) => pod.cache.clear()],
  ])('%s takes effect after the commit, though another pod reads before it', async (_, invalidate) => {
    const { a, b, update } = await database();
    await update(async () => {
      expect(await invalidate(a)).toBe(false);
      expect(await outside(() => Promise.all([b.read(), a.read()]))).toEqual(['old', 'old']);
    });
    expect(await a.read()).toBe('new');
    await fleet.caughtUp(b, a);
    expect(await b.read()).toBe('new');
  });

  test('an invalidation reaches other pods though its own pod does nothing more', async () => {
    const { a, b, update } = await database();
    await b.read();
    await update(() => a.cache.invalidateTags('t'));
    expect(await until(async () => (await b.read()) === 'new')).toBe(true);
  });
});

test('nested transactions invalidate when the outermost ends, and give their result', async () => {
  const { a } = await fleet.deploy({ tags: ['t'] });
  await a.read();
  const seen = await a.cache.transaction(async () => {
    await a.cache.transaction(() => a.cache.invalidateTags('t'));
    return outside(() => a.read());
  });
  expect([seen, await a.read()]).toEqual([1, 2]);
});

test('an invalidation is applied even when the transaction throws, as it may have committed', async () => {
  const { a } = await fleet.deploy({ tags: ['t'] });
  await a.read();
  const failing = a.cache.transaction(() => a.cache.invalidateTags('t').then(() => Promise.reject(new Error('Lost'))));
  await expect(failing).rejects.toThrow('Lost');
  expect(await a.read()).toBe(2);
});

test('work that outlives its transaction invalidates at once', async () => {
  const { a } = await fleet.deploy({ tags: ['t'] });
  await a.read();
  const later = await a.cache.transaction(async () => AsyncResource.bind(() => a.cache.invalidateTags('t')));
  expect([await later(), await a.read()]).toEqual([true, 2]);
});
