import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { type Pod, startPod } from '../support/pod.js';
import { until } from '../support/waiting.js';
import { cleanUp, own, PREFIX, server, settings } from './rig.js';

const program = new URL('./loader.pod.ts', import.meta.url);
const ENTRY = `${PREFIX}k/report`;
const LEASE = `${ENTRY}:lease`;

afterEach(cleanUp);

const loadsOf = (pods: Pod[]) => Promise.all(pods.map((pod) => pod.run<number>('loads')));
const total = (counts: number[]) => counts.reduce((sum, count) => sum + count);

/** Three processes: one is loading the key, and two wait for it. */
async function contend() {
  const redis = await server();
  const [holder, ...waiters] = await Promise.all([1, 2, 3].map(() => startPod(program, settings(redis.url))));
  const client = new Redis(redis.url, { monitor: true, retryStrategy: () => null }).on('error', () => {});
  own({ stop: () => client.disconnect() });
  await new Promise((resolve) => client.once('monitoring', resolve));
  /** When Redis was asked for the entry, by its own clock. */
  const claimsAt: number[] = [];
  client.on('monitor', (seconds: string, args: string[], source: string) => {
    if (source !== 'lua' && args.includes(JSON.stringify([ENTRY]))) claimsAt.push(1000 * Number(seconds));
  });

  const held = holder.run('loadSlowly', 'report');
  held.catch(() => {});
  await until(async () => (await holder.run('loads')) === 1);
  const waited = Promise.all(waiters.map((pod) => pod.run('loadSlowly', 'report')));
  // A waiter asks twice: to read, and then to be woken.
  await until(() => claimsAt.length >= 5);
  const lease = async () => {
    const [token, deadline] = (await redis.ask('get', LEASE)).split(' ');
    return { token, deadline: Number(deadline) };
  };
  const successor = async () => {
    await until(async () => total(await loadsOf(waiters)) > 0);
    return waiters[(await loadsOf(waiters)).indexOf(1)];
  };
  return { redis, holder, waiters, held, waited, claimsAt, lease, successor };
}

test('when the holder is killed, one pod takes over once the lease lapses, and the other gets its value', async () => {
  const { holder, waiters, waited, lease, successor } = await contend();
  await holder.kill();
  expect((await lease()).deadline - Date.now()).toBeLessThanOrEqual(3500);
  await (await successor()).run('answer', 'from the successor');
  expect(await waited).toEqual(['from the successor', 'from the successor']);
  expect(total(await loadsOf(waiters))).toBe(1);
});

test('a holder that resumes after a takeover neither writes nor unlocks', async () => {
  const { redis, holder, waiters, held, waited, lease, successor } = await contend();
  holder.freeze();
  const next = await successor();
  const { token } = await lease();
  holder.thaw();
  await holder.run('answer', 'outdated');
  expect(await held).toBe('outdated');
  expect([(await lease()).token, await redis.ask('exists', ENTRY)]).toEqual([token, 0]);

  await next.run('answer', 'current');
  expect(await waited).toEqual(['current', 'current']);
  expect(await holder.run('get', 'report')).toEqual({ value: 'current' });
  expect(total(await loadsOf(waiters))).toBe(1);
});

test('a load that outlasts the lease keeps it, and its waiters are woken and do not poll', async () => {
  const { redis, holder, waiters, waited, claimsAt, lease } = await contend();
  const first = await lease();
  await sleep(first.deadline - Date.now() + 200);
  expect((await lease()).token).toBe(first.token);
  // Each looks again only when the lease would have lapsed.
  const lookedAgainAt = claimsAt.slice(5);
  expect(lookedAgainAt.length).toBeLessThanOrEqual(4);
  for (const at of lookedAgainAt) expect(at).toBeGreaterThan(first.deadline - 50);

  await holder.run('answer', 'shared');
  expect(await waited).toEqual(['shared', 'shared']);
  expect(await loadsOf(waiters)).toEqual([0, 0]);
  expect(await redis.ask('info', 'commandstats')).toContain('cmdstat_publish:calls=1,');
});

test.each([
  ['fails', (holder: Pod) => holder.run('fail'), 'failed'],
  ['gives a TTL of 0', (holder: Pod) => holder.run('answer', 'private'), 'private'],
])('when the load %s, the waiting pods are released together and load once each', async (_, end, outcome) => {
  const { holder, waiters, held, waited } = await contend();
  await end(holder);
  expect(await held).toBe(outcome);
  // Neither load can end yet. A waiter that had missed the message would take the lease, and hold the other back.
  await until(async () => total(await loadsOf(waiters)) === 2);
  await Promise.all(waiters.map((pod, i) => pod.run('answer', i)));
  expect(await waited).toEqual([0, 1]);
});
