import { type RedisServer, startRedis } from '../../scripts/servers/index.js';
import { freshNamespace } from '../support/app.js';
import { killPods, startPod } from '../support/pod.js';

const MIB = 2 ** 20;
const KEYS = Number(process.env.HEAP_KEYS ?? 1_000_000);
const HEAP_CAP_MIB = 160;

let redis: RedisServer;
beforeAll(async () => {
  redis = await startRedis({ args: ['--maxmemory', '128mb', '--maxmemory-policy', 'volatile-lru'] });
});
afterEach(killPods);
afterAll(() => redis.stop());

function start(l1: { maxBytes?: number; maxEntries?: number }) {
  const execArgv = ['--expose-gc', `--max-old-space-size=${HEAP_CAP_MIB}`];
  const options = { redis: redis.url, namespace: freshNamespace(), l1 };
  return startPod(new URL('./heap.pod.ts', import.meta.url), options, { execArgv });
}

const report = (line: string) => process.stdout.write(`${line}\n`);

test(
  `the heap stays flat over ${KEYS} distinct keys, some failing, with the default L1 and a capped heap`,
  async () => {
    const pod = await start({});
    const empty = await pod.run('liveBytes');
    const grown = [];
    let failed = 0;
    for (let tenth = 0; tenth < 10; tenth++) {
      failed += await pod.run('churn', (tenth * KEYS) / 10, ((tenth + 1) * KEYS) / 10);
      grown.push(((await pod.run('liveBytes')) - empty) / MIB);
      report(`${((tenth + 1) * KEYS) / 10} keys: ${grown[tenth].toFixed(1)} MiB above an empty pod`);
    }

    const stats = Object.values<any>(await pod.run('stats'));
    expect(stats.reduce((sum, { misses }) => sum + misses, 0)).toBeGreaterThanOrEqual(KEYS);
    expect(failed).toBe(KEYS / 50);
    expect(Math.max(...grown)).toBeLessThan(1.5 * 64);
    // Hash tables grow and shrink in steps, so compare peaks. A leak of 16 bytes a key would exceed this margin.
    expect(Math.max(...grown.slice(7)) - Math.max(...grown.slice(1, 4))).toBeLessThan(6);
  },
  KEYS / 2,
);

test.each([
  ['small rows', 16_000],
  ['booleans', 24_000],
  ['lists', 1500],
  ['tagged rows', 12_000],
  ['rows under four arguments', 12_000],
  ['rows under an object', 16_000],
  ['readonly rows', 16_000],
])('an L1 full of %s, read once or twice, takes at most 1.5 times l1.maxBytes', async (shape, count) => {
  const maxBytes = 8 * MIB;
  const pod = await start({ maxBytes });
  // Compiled code is no part of L1.
  await pod.run('fill', shape, 0, count / 4, 2);
  await pod.run('clear');
  const empty = await pod.run('liveBytes');

  const ratios = [];
  for (const reads of [1, 2]) {
    await pod.run('fill', shape, reads * count, (reads + 1) * count, reads);
    ratios.push(((await pod.run('liveBytes')) - empty) / maxBytes);
  }
  report(`${shape}: ${ratios[0].toFixed(2)} of l1.maxBytes when read once, ${ratios[1].toFixed(2)} when read twice`);
  expect(Math.max(...ratios)).toBeLessThanOrEqual(1.5);
  expect(Math.min(...ratios)).toBeGreaterThan(0.4);
});
