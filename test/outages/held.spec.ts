import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { gate, until } from '../support/waiting.js';
import { relay } from './relay.js';
import { cleanUp, connected, down, logged, range, server, up } from './rig.js';

afterEach(cleanUp);

/** Pod A reaches Redis through a network that can fail. Pod B reaches it directly. */
async function deploy(optionsOfA = {}) {
  const redis = await server();
  const network = await relay(redis.port);
  const b = await connected(redis.url);
  const a = await connected(network.url, optionsOfA);
  return { redis, network, a, b, cutOff: async () => (network.cut(), await down(a)) };
}

test('invalidations made in an outage are applied before the pod reads Redis again', async () => {
  const { network, a, b, cutOff } = await deploy({ l1: false });
  const keys = ['by key', 'by tag', 'by set'];
  for (const key of [...keys, 'untouched']) await b.cache.getOrCompute(key, () => 'old', { tags: [key] });
  await cutOff();
  const made = [a.cache.invalidate('by key'), a.cache.invalidateTags('by tag'), a.cache.set('by set', 'new')];
  expect(await Promise.all(made)).toEqual([false, false, false]);
  expect(a.cache.health().heldInvalidations).toBe(3);
  expect(await b.cache.get('by key')).toEqual({ value: 'old' });

  network.mend();
  for (let reached = false; !reached; await nextTurn()) {
    const [untouched, ...others] = await Promise.all(['untouched', ...keys].map((key) => a.cache.get(key)));
    expect(others).toEqual([undefined, undefined, undefined]);
    reached = untouched !== undefined;
  }
  expect(a.cache.health().heldInvalidations).toBe(0);
  for (const key of keys) await until(async () => !(await b.cache.get(key)));
});

test('a load that began before a held invalidation is not stored after the outage', async () => {
  const { network, a, b, cutOff } = await deploy();
  const [loading, origin] = [gate(), gate<string>()];
  const slow = b.cache.getOrCompute('price', () => (loading.open(), origin.opened));
  await loading.opened;
  await cutOff();
  await a.cache.invalidate('price');
  network.mend();
  await up(a);
  origin.open('old');
  await slow;
  expect([await a.cache.get('price'), await b.cache.get('price')]).toEqual([undefined, undefined]);
});

test.each([
  [10_000, 10_000, { value: 'kept' }],
  [10_001, 1, undefined],
])('%i invalidations are held as %i, and none is dropped', async (count, held, untouched) => {
  const { network, a, b, cutOff } = await deploy();
  const keys = range(count);
  const sample = [keys[0], keys[count - 1]];
  for (const key of [...sample, 'untouched']) await b.cache.getOrCompute(key, () => 'kept');
  await cutOff();
  for (const key of keys) await a.cache.invalidate(key);
  expect(a.cache.health().heldInvalidations).toBe(held);
  network.mend();
  await up(a);
  for (const key of sample) await until(async () => !(await b.cache.get(key)));
  expect(await a.cache.get('untouched')).toEqual(untouched);
});

test('a pod that never stops invalidating still recovers', async () => {
  const { network, a, cutOff } = await deploy();
  await cutOff();
  network.mend();
  const deadline = performance.now() + 20_000;
  while (a.cache.health().redis === 'down' && performance.now() < deadline) {
    void a.cache.invalidate('busy');
    await nextTurn();
  }
  expect(a.cache.health().redis).toBe('up');
});

test('invalidations that a deposed master acknowledged are sent again to its successor', async () => {
  const { network, a, cutOff } = await deploy();
  const successor = await server();
  const early = await connected(successor.url);
  await early.cache.getOrCompute('price', () => 'old');
  expect(await a.cache.invalidate('price')).toBe(true);
  await cutOff();
  network.mend(successor.port);
  await up(a);
  expect(await a.cache.get('price')).toBeUndefined();
  await until(async () => !(await early.cache.get('price')));
});

describe('at exit', () => {
  const LOST = [{ level: 'error', message: expect.stringMatching(/^2 held invalidation.*call clear\(\)/) }];

  test('invalidations that are still held are logged as an error', async () => {
    const { a, cutOff } = await deploy();
    await cutOff();
    await a.cache.invalidate('one', 'two');
    await a.close();
    expect(logged(a, /never reached/)).toEqual(LOST);
  });

  test('so are those that are on their way and unanswered', async () => {
    const { network, a, cutOff } = await deploy();
    await cutOff();
    await a.cache.invalidate('one', 'two');
    const stalling = network.stallAt('k/one');
    network.mend();
    await stalling;
    expect(a.cache.health().heldInvalidations).toBe(2);
    await a.close();
    expect(logged(a, /never reached/)).toEqual(LOST);
  });

  test('nothing is logged once they have arrived', async () => {
    const { network, a, cutOff } = await deploy();
    await cutOff();
    await a.cache.invalidate('one', 'two');
    network.mend();
    await up(a);
    await a.close();
    expect(logged(a, /never reached/)).toEqual([]);
  });
});

test.each(['falls silent', 'is reset'])(
  'a set whose connection %s, and that runs late, does not replace a newer value',
  async (fault) => {
    const { network, a, b } = await deploy({ redisTimeout: '2s', l1: false });
    const stalling = network.stallAt('older');
    const setting = a.cache.set('price', 'older');
    const request = await stalling;
    if (fault === 'is reset') request.reset();
    expect(await setting).toBe(false);
    await until(() => a.cache.health().heldInvalidations === 0);
    await up(a);

    await b.cache.set('price', 'newer');
    await request.deliver();
    expect(await a.cache.getOrCompute('price', () => 'newer')).toBe('newer');
  },
);

test('a commit that runs late has that much less of its TTL', async () => {
  const { network, a, b } = await deploy();
  const stalling = network.stallAt('delayed');
  const loading = a.cache.getOrCompute('price', () => 'delayed', { ttl: 60_000 });
  const request = await stalling;
  await sleep(500);
  request.release();
  await loading;
  const { tier, expiresInMs } = await b.cache.inspect('price');
  expect(tier).toBe('l2');
  expect(expiresInMs).toBeLessThan(59_550);
});
