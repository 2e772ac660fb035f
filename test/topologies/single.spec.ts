import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { freePort } from '../../scripts/servers/index.js';
import { cleanUp, connected, logged, own, server, settings, up } from '../outages/rig.js';
import { exercise } from '../outages/shop.js';
import { startApp } from '../support/app.js';
import { until } from '../support/waiting.js';

afterEach(cleanUp);

describe('TLS with a password', () => {
  const PASSWORD = 'p@ss/word';

  async function startTls() {
    const dir = mkdtempSync(join(tmpdir(), 'xfetch-tls-'));
    own({ stop: () => rmSync(dir, { recursive: true }) });
    const [key, cert] = [join(dir, 'key.pem'), join(dir, 'cert.pem')];
    const request = 'req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test -addext subjectAltName=IP:127.0.0.1';
    execFileSync('openssl', [...request.split(' '), '-keyout', key, '-out', cert], { stdio: 'pipe' });
    const port = await freePort();
    const tls = ['--tls-port', `${port}`, '--tls-key-file', key, '--tls-cert-file', cert, '--tls-auth-clients', 'no'];
    const redis = await server({ args: ['--port', '0', ...tls, '--requirepass', PASSWORD] });
    return { redis, port, ca: readFileSync(cert), url: `rediss://:${encodeURIComponent(PASSWORD)}@127.0.0.1:${port}` };
  }

  test('serves everything, and is used again after a restart', async () => {
    const { redis, port, ca, url } = await startTls();
    const { api, worker } = await exercise({ url, tls: { ca } });
    await worker.close();
    await redis.restart();
    await until(() => api.cache.set('key', 1));
    const other = await connected({ host: '127.0.0.1', port, password: PASSWORD, tls: { ca } });
    expect(await other.cache.get('key')).toEqual({ value: 1 });
  });

  test('with a certificate that is not trusted is an outage that says so', async () => {
    const app = await startApp(settings((await startTls()).url));
    expect(await app.cache.getOrCompute('key', () => 'loaded')).toBe('loaded');
    expect(logged(app, /Redis is unavailable: self.signed certificate/)).toHaveLength(1);
    expect(JSON.stringify(app.logs)).not.toMatch(/p(@|%40)ss/);
  });
});

test('RESP2 serves everything', async () => {
  const redis = await server();
  await exercise({ url: redis.url, protocol: 2 });
  expect(await redis.ask('info', 'commandstats')).not.toContain('cmdstat_hello');
});

// The first run may have to fetch Valkey.
test('Valkey serves everything, takes invalidations when full, and revives nothing from a snapshot', async () => {
  const valkey = await server({ program: 'valkey-server' });
  expect(await valkey.ask('info', 'server')).toContain('valkey_version');
  const { api, worker } = await exercise(valkey.url);
  await worker.close();
  await api.cache.set('price', 'old');
  await valkey.ask('save');
  await valkey.ask('config', 'set', 'maxmemory', '1');
  expect(await api.cache.getOrCompute('no room', () => 'loaded')).toBe('loaded');
  expect(await api.cache.invalidate('price')).toBe(true);
  await up(api);
  await api.close();

  await valkey.restart();
  expect(await valkey.ask('exists', 'xf:shop:k/price')).toBe(1);
  expect(await (await connected(valkey.url)).cache.get('price')).toBeUndefined();
}, 660_000);
