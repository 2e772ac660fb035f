import { spawnSync } from 'node:child_process';

/** In a process of its own, where promises are several times faster than under jest. */
function model(...args: string[]) {
  return spawnSync(process.execPath, ['build/test/model/run.js', '--schedules', '5000', ...args], { encoding: 'utf8' });
}

test('no schedule of 5,000 breaks G3, G4 or G6, or leaves a call unanswered', () => {
  const { status, stdout, stderr } = model();
  expect(stderr + stdout).toMatch(/^{"schedules":5000/);
  expect(status).toBe(0);
  // The schedules reach every path that they are meant to check.
  expect(Object.entries(JSON.parse(stdout)).filter(([, count]) => (count as number) < 100)).toEqual([]);
}, 300_000);

test.each([
  ['store fence', 'G4'],
  ['local fence', 'G4'],
  ['heartbeat', 'G4'],
  ['expiry', 'G3'],
])('without the %s, a schedule breaks %s', (safeguard, guarantee) => {
  const { status, stdout } = model('--without', safeguard);
  expect(stdout).toMatch(new RegExp(`^seed \\d+: ${guarantee}`));
  expect(status).toBe(1);
});

test('a caller who joins a read at the instant that its entry expires does not get it', () => {
  expect(model('--seed', '18281', '--schedules', '1').status).toBe(0);
});

test('a stale entry that is invalidated while its reader waits for a lease is not served when the load fails', () => {
  expect(model('--seed', '898842', '--schedules', '1').status).toBe(0);
});
