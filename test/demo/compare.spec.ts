import { chmodSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { jest } from '@jest/globals';
import { Redis } from 'ioredis';
import pg from 'pg';
import { freePort, startPostgres, startRedis } from '../../scripts/servers/index.js';
import { runNode, until } from './program.js';

jest.setTimeout(240_000);

const COMPARE = ['node', 'build/scripts/demo/compare.js'];

const rowsOf = (output: string, label: string) =>
  [...output.matchAll(new RegExp(`^${label} +(\\d.*)$`, 'gm'))].map(([, cells]) => {
    const [requests, queries, errors] = cells.split(/ +/).map((cell) => Number(cell.replaceAll(',', '')));
    return { requests, queries, errors };
  });

test("on the user's servers, the demo compares the three strategies and leaves only the user's data", async () => {
  const [redis, postgres] = await Promise.all([startRedis(), startPostgres()]);
  const keys = new Redis(redis.url);
  const database = new pg.Client(postgres.url);
  try {
    await database.connect();
    await keys.set('mine', '1');
    await database.query('CREATE TABLE products AS SELECT 7 AS mine');

    const demo = runNode([...COMPARE, '--seconds', '4'], { REDIS_URL: redis.url, DATABASE_URL: postgres.url });
    expect([await demo.exited, demo.output]).toEqual([0, expect.stringContaining('counted by Postgres')]);

    const [none] = rowsOf(demo.output, 'no cache');
    const [ttl, ttlBurst] = rowsOf(demo.output, 'plain TTL');
    const [xfetch, xfetchBurst] = rowsOf(demo.output, 'XFetch');
    expect([none, ttl, xfetch].map(({ requests }) => requests)).toEqual([800, 800, 800]);
    expect(none.queries).toBeGreaterThanOrEqual(none.requests - none.errors);
    expect(none.queries).toBeLessThanOrEqual(none.requests);
    expect(xfetch.errors).toBe(0);
    expect(xfetch.queries).toBeLessThan(ttl.queries);
    expect(ttlBurst.requests).toBe(15_000);
    expect(ttlBurst.errors).toBeGreaterThan(0);
    expect(xfetchBurst).toEqual({ requests: 15_000, queries: 1, errors: 0 });

    expect(await keys.keys('*')).toEqual(['mine']);
    expect((await database.query('SELECT * FROM products')).rows).toEqual([{ mine: 7 }]);
    expect((await database.query(`SELECT FROM pg_namespace WHERE nspname LIKE 'xfetch%'`)).rowCount).toBe(0);
  } finally {
    keys.disconnect();
    await database.end();
    await Promise.all([redis.stop(), postgres.stop()]);
  }
});

test("behind a server that ignores the schema asked for, the demo refuses, and the user's table is untouched", async () => {
  // PGlite's socket server drops a connection's options, as some poolers do.
  const port = await freePort();
  const server = runNode(['node', 'build/scripts/demo/pods/pglite.js'], { PORT: `${port}` });
  const url = `postgres://postgres@127.0.0.1:${port}/postgres`;
  const database = new pg.Pool({ connectionString: url });
  try {
    await until(() => database.query('CREATE TABLE products AS SELECT 7 AS mine').catch(() => false));
    const demo = runNode(COMPARE, { REDIS_URL: 'none', DATABASE_URL: url });
    expect([await demo.exited, demo.output]).toEqual([1, expect.stringContaining('ignores search_path')]);
    const { rows } = await database.query(`SELECT relname, relkind FROM pg_class WHERE relname LIKE 'product%'`);
    expect(rows).toEqual([{ relname: 'products', relkind: 'r' }]);
  } finally {
    await database.end();
    await server.stop();
  }
});

describe('with a temp folder of its own', () => {
  let folder: string;
  beforeEach(() => void (folder = mkdtempSync(join(tmpdir(), 'xfetch-test-'))));
  afterEach(() => rmSync(folder, { recursive: true }));

  test('Ctrl-C under load removes the servers', async () => {
    // As root, Postgres runs as another user, who must reach the folder.
    chmodSync(folder, 0o755);
    const demo = runNode(COMPARE, { TMPDIR: folder });
    await until(() => demo.output.includes('Load with no cache'));
    expect(readdirSync(folder)).toHaveLength(2);
    expect(await demo.stop('SIGINT')).toBe(130);
    expect(readdirSync(folder)).toEqual([]);
  });

  test('with no Redis on the PATH and no Postgres, the demo runs embedded and says so', async () => {
    const demo = runNode([...COMPARE, '--seconds', '1'], { PATH: folder, DATABASE_URL: 'none' });
    const told = expect.stringMatching(/Run: .* install redis[^]*embedded \(redis: false\)[^]*PGlite/);
    expect([await demo.exited, demo.output]).toEqual([0, told]);
    expect(rowsOf(demo.output, 'XFetch')[1]).toEqual({ requests: 15_000, queries: 1, errors: 0 });
  });
});

test('bad input ends the demo with one message that names it', async () => {
  const nobodyThere = `127.0.0.1:${await freePort()}`;
  const cases: [string[], Record<string, string>, RegExp][] = [
    [['--seconds', 'soon'], {}, /--seconds must be a number from 1 to 600, not "soon"/],
    [[], { REDIS_URL: 'cache' }, /REDIS_URL must look like/],
    [[], { REDIS_URL: `redis://:secret@${nobodyThere}` }, /Redis in REDIS_URL: .*ECONNREFUSED/],
    [[], { DATABASE_URL: `postgres://me:secret@${nobodyThere}/shop` }, /Postgres in DATABASE_URL: .*ECONNREFUSED/],
  ];
  for (const [args, env, message] of cases) {
    const demo = runNode([...COMPARE, ...args], env);
    expect([await demo.exited, demo.output]).toEqual([1, expect.stringMatching(message)]);
    expect(demo.output).not.toContain('secret');
  }
});
