import { startSentinel } from '../../scripts/servers/index.js';
import { asker, cleanUp, connected, own, range, server, settings, up } from '../outages/rig.js';
import { exercise } from '../outages/shop.js';
import { startApp } from '../support/app.js';
import { until } from '../support/waiting.js';
import { bystander, expectSafeFailover, FAST_SYNC, isMaster, replicated } from './failover.js';

afterEach(cleanUp);

async function startSentinels() {
  const master = await server({ args: FAST_SYNC });
  const replica = await server({ args: ['--replicaof', '127.0.0.1', `${master.port}`] });
  await replicated(master, replica);
  const config = `sentinel monitor main 127.0.0.1 ${master.port} 2\nsentinel failover-timeout main 4000`;
  const sentinels = await Promise.all(
    range(3).map(async () => {
      const sentinel = own(await startSentinel(config));
      return { ...sentinel, ask: asker(sentinel.port) };
    }),
  );
  for (const { ask } of sentinels) await until(async () => /slaves=1,sentinels=3/.test(await ask('info', 'sentinel')));
  const redis = { name: 'main', sentinels: sentinels.map(({ port }) => ({ host: '127.0.0.1', port })) };
  return { master, replica, sentinels, redis };
}

test('everything works through Sentinel, with the first sentinel dead', async () => {
  const { sentinels, redis } = await startSentinels();
  await sentinels[0].kill();
  const { api } = await exercise(redis);
  expect(api.cache.health().status).toBe('up');
});

test.each(['kill', 'freeze'] as const)(
  'a failover after a %s of the master fails no call and revives no invalidated entry',
  async (fault) => {
    const { master, replica, sentinels, redis } = await startSentinels();
    const pod = await bystander(redis);
    await expectSafeFailover({
      redis,
      master,
      replica,
      async failOver() {
        // Short only from now, so that a loaded machine causes no failover of its own.
        for (const { ask } of sentinels) await ask('sentinel', 'set', 'main', 'down-after-milliseconds', 2000);
        await master[fault]();
      },
    });
    expect(await pod.recoverAndExit()).toBe(0);
  },
  120_000,
);

test('Sentinel options with no master name are refused at boot', async () => {
  const { url, port } = await server();
  const options = settings({ sentinels: [{ host: '127.0.0.1', port }] }, { queue: { redis: url } });
  await expect(startApp(options)).rejects.toThrow(/name of the master/);
});

test('pods leave a master that was deposed but still answers', async () => {
  const { replica, sentinels, redis } = await startSentinels();
  const app = await connected(redis);
  await until(() => sentinels[0].ask('sentinel', 'failover', 'main').catch(() => false));
  await until(() => isMaster(replica));
  await until(async () => (await app.cache.set('moved', 1), replica.ask('exists', 'xf:shop:k/moved')));
  await up(app);
  expect(app.cache.health().heldInvalidations).toBe(0);
});
