import type { XFetchOptions } from 'nestjs-xfetch';
import { connected, range, type Server, settings, up } from '../outages/rig.js';
import { startPod } from '../support/pod.js';
import { until } from '../support/waiting.js';

export const FAST_SYNC = ['--repl-diskless-sync-delay', '0'];

const offsetOf = async (node: Server) => Number(/master_repl_offset:(\d+)/.exec(await node.ask('info'))![1]);

export async function replicated(master: Server, replica: Server) {
  await until(async () => (await replica.ask('info', 'replication')).includes('master_link_status:up'), 40_000);
  const offset = await offsetOf(master);
  await until(async () => (await offsetOf(replica)) >= offset);
}

/** A promotion closes the server's connections, which can be the one that asks. */
export const isMaster = (node: Server) =>
  node.ask('role').then(
    ([role]) => role === 'master',
    () => false,
  );

interface Deployment {
  redis: XFetchOptions['redis'];
  /** For a pod that starts afterwards, if `redis` names only the old master. */
  newcomersRedis?: XFetchOptions['redis'];
  master: Server;
  replica: Server;
  /** Ends the master's service, and sees to it that the replica takes its place. */
  failOver(): unknown;
}

/** Fails over to a replica that has the entries and lacks their invalidation. */
export async function expectSafeFailover(deployment: Deployment) {
  const { redis, master, replica } = deployment;
  const keys = range(60);
  const writer = await connected(redis);
  const survivor = await connected(redis, { redisTimeout: '1s', l1: false });
  await Promise.all(keys.map((key) => writer.cache.set(key, 'old', { tags: ['tag'] })));
  await replicated(master, replica);

  // With a password that the master does not know, the replica cannot come back.
  await replica.ask('config', 'set', 'masteruser', 'nobody', 'masterauth', 'wrong');
  await replica.ask('client', 'kill', 'type', 'master');
  expect(await writer.cache.invalidate(...keys.slice(0, 30))).toBe(true);
  expect(await writer.cache.invalidateTags('tag')).toBe(true);
  // It would send its recent invalidations again, and hide a fault.
  await writer.close();
  expect((await replica.ask('keys', '*:k/key*')).length).toBeGreaterThan(0);

  await deployment.failOver();
  const readAll = () => Promise.all(keys.map((key) => survivor.cache.getOrCompute(key, () => 'new')));
  await until(async () => {
    expect(new Set(await readAll())).toEqual(new Set(['new']));
    return (await isMaster(replica)) && survivor.cache.invalidate('probe');
  }, 60_000);
  await up(survivor);

  const newcomer = await connected(deployment.newcomersRedis ?? redis);
  await until(async () => {
    expect(new Set(await readAll())).toEqual(new Set(['new']));
    const found = await Promise.all(keys.map((key) => newcomer.cache.get(key)));
    expect(found).not.toContainEqual({ value: 'old' });
    return found.every(Boolean);
  });
  await until(() => survivor.cache.invalidate(...keys));
  for (const key of keys) await until(async () => !(await newcomer.cache.get(key)));
}

/** A worker pod in a process of its own. It must follow a failover, and leave no socket open at exit. */
export async function bystander(redis: XFetchOptions['redis']) {
  const program = new URL('../outages/loader.pod.ts', import.meta.url);
  const pod = await startPod(program, settings(redis, { worker: true, redisTimeout: '1s' }));
  return {
    async recoverAndExit() {
      await until(async () => (await pod.run('health')).status === 'up' && pod.run('set', 'bystander', 1), 40_000);
      return pod.close();
    },
  };
}
