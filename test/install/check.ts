// Installs the library into apps outside the checkout, as users do. The git URL gives the last commit, not the files.
import { doesNotMatch, match } from 'node:assert';
import { cpSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { freePort, startRedis } from '../../scripts/servers/index.js';
import { filesOf, HOSTS, NODES } from './hosts.js';
import { environmentOf, run } from './programs.js';

const PROGRAM_TIMEOUT_MS = 60_000;

const wanted = process.argv[2] ?? '';
const hosts = HOSTS.filter(({ name }) => name.includes(wanted));
if (hosts.length === 0)
  throw new Error(`No app has "${wanted}" in its name:\n${HOSTS.map(({ name }) => name).join('\n')}`);

const environments = new Map<number, NodeJS.ProcessEnv>();
for (const major of NODES) environments.set(major, await environmentOf(major));

const scratch = mkdtempSync(join(tmpdir(), 'xfetch-install-'));
after(() => rmSync(scratch, { recursive: true }));
await run('npm', ['pack', '--pack-destination', scratch]);
const commit = (await run('git', ['rev-parse', 'HEAD'])).trim();
const sources = {
  tarball: join(scratch, readdirSync(scratch)[0]),
  git: `git+${pathToFileURL(process.cwd()).href}#${commit}`,
};

void describe('the tarball', () => {
  void test('passes publint', () => run('publint', ['--strict', sources.tarball]).then(() => undefined));
  void test('passes attw', () => run('attw', [sources.tarball]).then(() => undefined));
  void test('holds no tests', async () => doesNotMatch(await run('tar', ['-tzf', sources.tarball]), /\.spec\./));
});

for (const host of hosts) {
  void describe(host.name, () => {
    const cwd = mkdtempSync(join(scratch, 'app-'));
    const node = (major: number, args: string[], REDIS_URL?: string) =>
      run('node', args, { cwd, env: { ...environments.get(major), REDIS_URL }, timeout: PROGRAM_TIMEOUT_MS });

    before(async () => {
      cpSync('test/install/app', cwd, { recursive: true });
      for (const [name, json] of Object.entries(filesOf(host))) writeFileSync(join(cwd, name), JSON.stringify(json));
      const install = ['install', '--no-audit', '--no-fund', '--allow-git=root', sources[host.from]];
      await run('npm', install, { cwd, env: environments.get(host.builtOn) });
      await node(host.builtOn, ['node_modules/typescript/bin/tsc']);
    });
    after(() => rmSync(cwd, { recursive: true }));

    for (const major of NODES) {
      void test(`Node ${major}: a worker refreshes an entry`, async (t) => {
        const redis = await startRedis();
        t.after(() => redis.stop());
        match(await node(major, ['dist/refresh.js'], redis.url), /refreshed by the worker/);
      });

      void test(`Node ${major}: its jest tests pass with redis: false and fake timers`, async () => {
        const flags = host.format === 'module' ? ['--experimental-vm-modules'] : [];
        match(
          await node(major, [...flags, 'node_modules/jest/bin/jest.js', '--no-color']),
          /Tests: +3 passed, 3 total/,
        );
      });
    }

    void test('boots, answers and exits with Redis down', async () => {
      const nowhere = `redis://127.0.0.1:${await freePort()}`;
      match(await node(host.builtOn, ['dist/outage.js'], nowhere), /answered without Redis/);
    });

    if ('@opentelemetry/api' in host.dependencies) {
      void test('loads nestjs-xfetch/otel', async () => match(await node(host.builtOn, ['dist/traced.js']), /price 7/));
    }
  });
}
