import { cleanUp, connected, range, type Server, server } from '../outages/rig.js';
import { exercise } from '../outages/shop.js';
import { gate, until } from '../support/waiting.js';
import { bystander, expectSafeFailover, FAST_SYNC, replicated } from './failover.js';

afterEach(cleanUp);

const SLOTS = [
  [0, 5460],
  [5461, 10_922],
  [10_923, 16_383],
];

async function startCluster(withReplicas: boolean) {
  const args = [...FAST_SYNC, '--cluster-enabled', 'yes', '--cluster-replica-validity-factor', '0'];
  const nodes = await Promise.all(range(withReplicas ? 6 : 3).map(() => server({ args })));
  const [masters, replicas] = [nodes.slice(0, 3), nodes.slice(3)];
  const everyNode = (pattern: string) =>
    until(async () =>
      (await Promise.all(nodes.map((n) => n.ask('cluster', 'info')))).every((s) => s.includes(pattern)),
    );

  for (const [i, node] of nodes.entries()) await node.ask('cluster', 'set-config-epoch', i + 1);
  for (const [i, master] of masters.entries()) await master.ask('cluster', 'addslotsrange', ...SLOTS[i]);
  for (const [i, node] of nodes.entries()) {
    for (const other of nodes.slice(0, i)) await node.ask('cluster', 'meet', '127.0.0.1', other.port);
  }
  await everyNode('cluster_state:ok');
  for (const [i, replica] of replicas.entries()) {
    await replica.ask('cluster', 'replicate', await masters[i].ask('cluster', 'myid'));
  }
  for (const [i, replica] of replicas.entries()) await replicated(masters[i], replica);
  const knowsReplicas = async (node: Server) =>
    (await node.ask('cluster', 'nodes')).split('slave').length > replicas.length;
  for (const node of nodes) await until(() => knowsReplicas(node));
  // The one seed is the master that the tests take away.
  return { nodes, masters, replicas, redis: { cluster: [{ host: '127.0.0.1', port: masters[0].port }] } };
}

test('on three masters, everything works with no slot error, and keys spread over the slots', async () => {
  const { masters, redis } = await startCluster(false);
  const { api } = await exercise(redis);
  await Promise.all(range(1600, 'spread').map((key) => api.cache.getOrCompute(key, () => key)));

  const keys: string[][] = await Promise.all(masters.map((master) => master.ask('keys', '*:k/spread*')));
  expect(keys.flat()).toHaveLength(1600);
  for (const { length } of keys) expect(length).toBeGreaterThan(400);
  expect(new Set(keys.flat().map((key) => /{.*}/.exec(key)![0])).size).toBe(16);
  for (const master of masters) {
    expect(await master.ask('info', 'errorstats')).not.toContain('CROSSSLOT');
    expect(await master.ask('info', 'commandstats')).not.toMatch(/cmdstat_eval.*failed_calls=[1-9]/);
  }
});

test('a load is fenced by a tag or a clear, on whichever master it is', async () => {
  const { redis } = await startCluster(false);
  const [a, b] = [await connected(redis), await connected(redis)];
  const keys = range(60);
  for (const invalidate of [() => b.cache.invalidateTags('late'), () => b.cache.clear()]) {
    const origin = gate<string>();
    let loads = 0;
    const load = () => (loads++, origin.opened);
    const slow = Promise.all(keys.map((key) => a.cache.getOrCompute(key, load, { tags: () => ['late'] })));
    await until(() => loads === keys.length);
    await invalidate();
    origin.open('old');
    await slow;
    const found = await Promise.all([a, b].flatMap(({ cache }) => keys.map((key) => cache.get(key))));
    expect(new Set(found)).toEqual(new Set([undefined]));
  }
});

test('while a slot moves to another master, answers are right, and afterwards it is used there', async () => {
  const { masters, redis } = await startCluster(false);
  const [source, target] = masters;
  const { cache } = await connected(redis, { l1: false, redisTimeout: '1s' });
  const keys = range(100);
  let truth = 0;
  const changeAndRead = async () => {
    truth++;
    await cache.invalidateTags('tag');
    const values = await Promise.all(keys.map((key) => cache.getOrCompute(key, () => truth, { tags: ['tag'] })));
    expect(new Set(values)).toEqual(new Set([truth]));
  };
  await changeAndRead();
  const slot = await source.ask('cluster', 'keyslot', (await source.ask('keys', '*:k/key*'))[0]);
  const [sourceId, targetId] = await Promise.all([source, target].map((node) => node.ask('cluster', 'myid')));

  await target.ask('cluster', 'setslot', slot, 'importing', sourceId);
  await source.ask('cluster', 'setslot', slot, 'migrating', targetId);
  await until(async () => {
    await changeAndRead();
    const moving = await source.ask('cluster', 'getkeysinslot', slot, 3);
    if (moving.length === 0) return true;
    await source.ask('migrate', '127.0.0.1', target.port, '', 0, 5000, 'replace', 'keys', ...moving);
  });
  for (const node of [target, source, masters[2]]) await node.ask('cluster', 'setslot', slot, 'node', targetId);
  await until(async () => {
    await changeAndRead();
    return (await Promise.all(keys.map((key) => cache.get(key)))).every((found) => found?.value === truth);
  });
});

test.each(['kill', 'freeze'] as const)(
  'a failover after a %s of a master fails no call and revives no invalidated entry',
  async (fault) => {
    const { nodes, masters, replicas, redis } = await startCluster(true);
    const pod = await bystander(redis);
    await expectSafeFailover({
      redis,
      newcomersRedis: { cluster: masters.map(({ port }) => ({ host: '127.0.0.1', port })) },
      master: masters[0],
      replica: replicas[0],
      async failOver() {
        // Short only from now, so that a loaded machine causes no failover of its own.
        for (const node of nodes) await node.ask('config', 'set', 'cluster-node-timeout', 1500);
        await masters[0][fault]();
      },
    });
    expect(await pod.recoverAndExit()).toBe(0);
  },
  120_000,
);
