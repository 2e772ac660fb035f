import { execFile } from 'node:child_process';

const LIMIT_MS = 900_000;

function chaos(args: string[], nodeArgs: string[] = []) {
  return new Promise<{ code: unknown; output: string; figure: (name: string) => number }>((resolve) => {
    const command = [...nodeArgs, 'build/scripts/chaos/main.js', ...args];
    execFile(process.execPath, command, { timeout: LIMIT_MS }, (error, stdout, stderr) => {
      const figure = (name: string) => Number(new RegExp(`^${name} +(\\d+)`, 'm').exec(stdout)?.[1]);
      resolve({ code: error ? error.code : 0, output: stdout + stderr, figure });
    });
  });
}

test(
  'one round of every fault fails no request and breaks no guarantee',
  async () => {
    const { code, output, figure } = await chaos(['--rounds', '1']);
    process.stdout.write(output);
    expect(output).toMatch(/^faults survived +7 of 7$/m);
    expect(['failed requests', 'reads that break G3', 'reads that break G4'].map(figure)).toEqual([0, 0, 0]);
    expect(figure('reads')).toBeGreaterThan(2000);
    expect(output).toMatch(/\([1-9]\d* held for retry\)/);
    expect(code).toBe(0);
  },
  LIMIT_MS,
);

test(
  'no read breaks G4 in 10,000 invalidations by concurrent writers on three pods and a worker',
  async () => {
    const { code, output, figure } = await chaos(['--invalidations']);
    process.stdout.write(output);
    expect(['writes', 'failed requests', 'reads that break G4'].map(figure)).toEqual([10_000, 0, 0]);
    expect(output).toMatch(/\([1-9]\d* by workers\)/);
    expect(output).toMatch(/p50 [\d.]+ ms, p99 [\d.]+ ms/);
    // With only the heartbeat to tell them, nearly all 20,000 would be.
    expect(figure('old on first read')).toBeLessThan(1000);
    expect(code).toBe(0);
  },
  LIMIT_MS,
);

test('a run exits with 1 when the cache drops its invalidations', async () => {
  const { code, figure } = await chaos(
    ['--invalidations', '--count', '8'],
    ['--import', './build/test/chaos/sabotage.js'],
  );
  expect(figure('reads that break G4')).toBeGreaterThan(0);
  expect(code).toBe(1);
});

test('a bad option is refused with the usage', async () => {
  const { code, output } = await chaos(['--rounds', 'many']);
  expect(output).toContain("--rounds must be a whole number from 1 to 999999999, not 'many'\nUsage");
  expect(code).toBe(2);
});
