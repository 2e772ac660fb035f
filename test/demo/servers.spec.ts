import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { connect } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';
import { Redis } from 'ioredis';
import pg from 'pg';
import { startPostgres, startRedis, startSentinel } from '../../scripts/servers/index.js';

const started: { stop(): Promise<void> }[] = [];
const own = <T extends { stop(): Promise<void> }>(server: T) => (started.push(server), server);
afterEach(() => Promise.all(started.splice(0).map((server) => server.stop())));

async function ask(url: string, command: string, ...args: string[]) {
  const client = new Redis(url, { retryStrategy: () => null, enableReadyCheck: false }).on('error', () => {});
  try {
    return await client.call(command, ...args);
  } finally {
    client.disconnect();
  }
}

const listens = (url: string) =>
  new Promise((resolve) => {
    const socket = connect(Number(new URL(url).port), '127.0.0.1', () => (socket.destroy(), resolve(true)));
    socket.on('error', () => resolve(false));
  });

test('a restarted Redis keeps its port and only what was saved', async () => {
  const redis = own(await startRedis());
  await ask(redis.url, 'set', 'saved', '1');
  await ask(redis.url, 'save');
  await ask(redis.url, 'set', 'unsaved', '1');
  await redis.kill();
  expect(await listens(redis.url)).toBe(false);
  await redis.restart();
  expect(await ask(redis.url, 'keys', '*')).toEqual(['saved']);
});

test('a frozen Redis answers only once thawed, and can be stopped frozen', async () => {
  const redis = own(await startRedis());
  redis.freeze();
  const answer = ask(redis.url, 'ping');
  expect(await Promise.race([answer, delay(200, 'silent')])).toBe('silent');
  redis.thaw();
  expect(await answer).toBe('PONG');
  redis.freeze();
  await redis.stop();
  expect([existsSync(redis.dir), await listens(redis.url)]).toEqual([false, false]);
});

test('arguments turn on a password and cluster mode', async () => {
  const redis = own(await startRedis({ args: ['--requirepass', 'secret', '--cluster-enabled', 'yes'] }));
  await expect(ask(redis.url, 'get', 'a')).rejects.toThrow(/NOAUTH/);
  expect(await ask(`redis://:secret@127.0.0.1:${redis.port}`, 'cluster', 'info')).toContain('cluster_known_nodes:1');
});

test('a Sentinel watches the master in its configuration', async () => {
  const master = own(await startRedis());
  const sentinel = own(await startSentinel(`sentinel monitor main 127.0.0.1 ${master.port} 1`));
  expect(await ask(sentinel.url, 'sentinel', 'get-master-addr-by-name', 'main')).toEqual([
    '127.0.0.1',
    `${master.port}`,
  ]);
});

test('a port in use fails with what the server said', async () => {
  const first = own(await startRedis());
  await expect(startRedis({ port: first.port })).rejects.toThrow(/did not start[^]*already in use/);
});

test('Postgres answers with its password, and is gone once stopped', async () => {
  const postgres = own(await startPostgres());
  const client = new pg.Client(postgres.url);
  await client.connect();
  expect((await client.query('select 1 + 1 as sum')).rows).toEqual([{ sum: 2 }]);
  await client.end();
  await postgres.stop();
  expect(await listens(postgres.url)).toBe(false);
});

test('servers and their folders go when the parent is killed', async () => {
  const program = `
    import { startPostgres, startRedis } from './build/scripts/servers/index.js';
    const [redis, postgres] = await Promise.all([startRedis(), startPostgres()]);
    redis.freeze();
    console.log(JSON.stringify({ dir: redis.dir, urls: [redis.url, postgres.url] }));`;
  const parent = spawn(process.execPath, ['--input-type=module', '-e', program]);
  const { dir, urls } = JSON.parse(String(await once(parent.stdout, 'data')));
  expect(await Promise.all(urls.map(listens))).toEqual([true, true]);
  parent.kill('SIGKILL');
  while (existsSync(dir)) await delay(20);
  expect(await Promise.all(urls.map(listens))).toEqual([false, false]);
});
