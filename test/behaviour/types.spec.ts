import { spawnSync } from 'node:child_process';

test('the compiler accepts the functions that fit a method, and rejects the others', () => {
  const tsc = ['node_modules/typescript/bin/tsc', '-p', 'test/behaviour/types'];
  const { stdout, status } = spawnSync(process.execPath, tsc, { encoding: 'utf8' });
  expect({ stdout, status }).toEqual({ stdout: '', status: 0 });
}, 180_000);
