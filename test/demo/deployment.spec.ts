import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { jest } from '@jest/globals';
import pg from 'pg';
import { parse, parseAllDocuments } from 'yaml';
import {
  freePort,
  type PostgresServer,
  type RedisServer,
  startPostgres,
  startRedis,
} from '../../scripts/servers/index.js';
import { http, type Program, runNode, until } from './program.js';

jest.setTimeout(300_000);

// The apps as `nest build` makes them, started by the commands in the deployment files, on servers of the test's own.
const { services } = parse(readFileSync('docker-compose.yml', 'utf8'), { merge: true });
const container = (name: string) =>
  parseAllDocuments(readFileSync(`deploy/kubernetes/${name}.yaml`, 'utf8'))[0].toJS().spec.template.spec.containers[0];

let redis: RedisServer;
let postgres: PostgresServer;
let database: pg.Client;
let env: Record<string, string>;
let a: Pod, b: Pod, worker: Pod;
const programs: Program[] = [];

type Pod = Awaited<ReturnType<typeof startPod>>;

async function startPod(name: 'api' | 'worker') {
  const [port, metricsPort] = [await freePort(), await freePort()];
  const ports: Record<string, number> = { 3000: port, 9464: metricsPort, 9465: metricsPort };
  const program = runNode(services[name].command, { ...env, PORT: `${port}`, METRICS_PORT: `${metricsPort}` });
  programs.push(program);
  const healthCheck = services[name].healthcheck.test
    .slice(1)
    .map((word: string) => word.replace(/(?<=127\.0\.0\.1:)\d+/, (declared) => `${ports[declared]}`));
  const isHealthy = async () => (await runNode(healthCheck).exited) === 0;
  await until(isHealthy).catch(() => Promise.reject(new Error(program.output)));
  return {
    program,
    isHealthy,
    ports,
    url: `http://127.0.0.1:${port}`,
    metrics: `http://127.0.0.1:${metricsPort}/metrics`,
  };
}

async function probe(name: string, pod: Pod, kind: string) {
  const { [kind]: declared, ports } = container(name);
  const { containerPort } = ports.find((port: any) => port.name === declared.httpGet.port);
  return http(`http://127.0.0.1:${pod.ports[containerPort]}${declared.httpGet.path}`);
}

const pricesOn = async ({ url }: Pod, id: number) => [
  (await http(`${url}/products/${id}`)).body.priceCents,
  (await http(`${url}/bestsellers/toys`)).body.find((product: any) => product.id === id).priceCents,
];

beforeAll(async () => {
  for (const app of ['api', 'worker', 'seed']) {
    const build = runNode(['node', 'node_modules/@nestjs/cli/bin/nest.js', 'build', app]);
    if ((await build.exited) !== 0) throw new Error(build.output);
  }
  redis = await startRedis({ args: ['--include', resolve('deploy/redis.conf')] });
  postgres = await startPostgres();
  env = { NODE_ENV: 'production', REDIS_URL: redis.url, DATABASE_URL: postgres.url };
  await runNode(services.seed.command, env).exited;
  database = new pg.Client(postgres.url);
  await database.connect();
  [a, b, worker] = await Promise.all([startPod('api'), startPod('api'), startPod('worker')]);
});

afterAll(async () => {
  await Promise.all(programs.map((program) => program.stop('SIGKILL')));
  await database?.end();
  await Promise.all([redis?.stop(), postgres?.stop()]);
});

test('Compose, Kubernetes and the image start the same programs', () => {
  for (const name of ['api', 'worker', 'seed']) expect(container(name).command).toEqual(services[name].command);
  expect(JSON.parse(/^CMD (.*)$/m.exec(readFileSync('Dockerfile', 'utf8'))![1])).toEqual(services.api.command);
});

test('every Kubernetes probe passes, and the Redis configuration draws no advice', async () => {
  await until(async () => (await probe('api', a, 'readinessProbe')).body.status === 'ok');
  for (const kind of ['startupProbe', 'livenessProbe']) {
    expect((await probe('api', a, kind)).status).toBe(200);
    expect((await probe('worker', worker, kind)).status).toBe(200);
  }
  expect(a.program.output + worker.program.output).not.toMatch(/maxmemory|evict|persist|appendonly/i);
});

test('seeding a seeded database changes nothing', async () => {
  await database.query('UPDATE products SET price_cents = 1 WHERE id = 99999');
  expect(await runNode(services.seed.command, env).exited).toBe(0);
  const { rows } = await database.query('SELECT count(*)::int, min(price_cents) FROM products');
  expect(rows).toEqual([{ count: 100_000, min: 1 }]);
});

test('a product read on one pod is served to the other from the cache', async () => {
  const first = await http(`${a.url}/products/50000`);
  await database.query('UPDATE products SET price_cents = 2 WHERE id = 50000');
  expect(first).toMatchObject({ status: 200, body: { id: 50_000, category: 'books' } });
  expect(await http(`${b.url}/products/50000`)).toEqual(first);
});

test('a price changed on one pod shows on the other, in the product and in its list', async () => {
  const [{ id, priceCents }] = (await http(`${a.url}/bestsellers/toys`)).body;
  expect(await pricesOn(b, id)).toEqual([priceCents, priceCents]);

  expect((await http(`${a.url}/products/${id}/price`, 'PUT', { priceCents: 4242 })).body.priceCents).toBe(4242);
  expect(await pricesOn(a, id)).toEqual([4242, 4242]);
  // Once the product has followed, its list must have too: waiting on the list would also pass by its short TTL.
  await until(async () => (await http(`${b.url}/products/${id}`)).body.priceCents === 4242);
  expect(await pricesOn(b, id)).toEqual([4242, 4242]);
});

test.each([
  ['GET', 'products/abc', undefined, 400, /id must be a whole number/],
  ['GET', 'products/99999999999', undefined, 400, /id must be a whole number/],
  ['GET', 'products/100001', undefined, 404, /no product 100001/],
  ['GET', "bestsellers/books'--", undefined, 404, /categories are books, garden/],
  ['PUT', 'products/1/price', { priceCents: -1 }, 400, /priceCents must be a whole number/],
  ['PUT', 'products/1/price', { priceCents: 9.99 }, 400, /priceCents must be a whole number/],
  ['PUT', 'products/1/price', undefined, 400, /priceCents must be a whole number/],
  ['PUT', 'products/100001/price', { priceCents: 1 }, 404, /no product 100001/],
])('%s /%s with %j is a %i that names the cause', async (method, path, body, status, message) => {
  expect(await http(`${a.url}/${path}`, method, body)).toMatchObject({
    status,
    body: { message: expect.stringMatching(message) },
  });
});

test('a list that is read steadily is refreshed by the worker, and both pods serve metrics with no key in them', async () => {
  const refreshedByWorker = /^xfetch_refreshes_total\{(?=.*bestsellers)(?=.*worker).*\} [1-9]/m;
  await until(async () => {
    await http(`${a.url}/bestsellers/music`);
    return refreshedByWorker.test((await http(worker.metrics)).body);
  });
  const { body } = await http(a.metrics);
  expect(body).toMatch(/^xfetch\w*\{.*bestsellers.*\} [1-9]/m);
  expect(body).not.toContain('music');
  const documented = readFileSync('docs/deployment.md', 'utf8').match(/xfetch_\w+/g)!;
  for (const name of documented) expect(body).toContain(`# TYPE ${name} `);
});

test('with Redis frozen a pod is degraded, stays ready and answers, and then recovers', async () => {
  const readiness = () => probe('api', a, 'readinessProbe');
  redis.freeze();
  try {
    await until(async () => (await readiness()).body.details.cache.redis === 'down');
    expect(await readiness()).toMatchObject({ status: 200, body: { status: 'degraded' } });
    expect(await a.isHealthy()).toBe(true);
    expect((await probe('api', a, 'livenessProbe')).status).toBe(200);
    expect((await http(a.metrics)).body).toMatch(/^xfetch_degraded\S* 1$/m);
    expect((await http(`${a.url}/bestsellers/garden`)).body).toHaveLength(10);
  } finally {
    redis.thaw();
  }
  await until(async () => (await readiness()).body.status === 'ok');
});

test('on SIGTERM a pod answers the request in hand, then exits with 0', async () => {
  await database.query('BEGIN; LOCK products');
  const request = http(`${b.url}/products/60000`);
  await until(async () => (await database.query('SELECT FROM pg_locks WHERE NOT granted')).rowCount);
  const exited = b.program.stop();
  await until(async () => !(await b.isHealthy()));
  await database.query('COMMIT');
  expect(await request).toMatchObject({ status: 200, body: { id: 60_000 } });
  expect(await exited).toBe(0);
});

test('on SIGTERM the worker exits with 0, its health check fails, and the API is degraded but ready', async () => {
  expect(await worker.program.stop()).toBe(0);
  expect(await worker.isHealthy()).toBe(false);
  const readiness = () => probe('api', a, 'readinessProbe');
  await until(async () => (await readiness()).body.details.cache.workers === 'none');
  expect(await readiness()).toMatchObject({ status: 200, body: { status: 'degraded' } });
});

test('without Postgres a pod is alive but not ready', async () => {
  await database.end();
  await postgres.stop();
  expect(await probe('api', a, 'readinessProbe')).toMatchObject({ status: 503, body: { status: 'error' } });
  expect((await probe('api', a, 'livenessProbe')).status).toBe(200);
});
