import { breachesOf } from '../../scripts/chaos/checker.js';
import type { Read, Write } from '../../scripts/chaos/history.js';
import { reportOf } from '../../scripts/chaos/report.js';

const [A, B, WORKER] = [1, 2, 3];
const write: Write = { pod: A, id: 7, version: 2, resolvedAt: 5000, reachedRedis: true };
const held: Write = { ...write, reachedRedis: false };

/** Of the value from before `write`, unless `fields` say otherwise. */
function read(pod: number, calledAt: number, fields: Partial<Read> = {}): Read {
  return {
    pod,
    view: 'lasting',
    id: 7,
    version: 1,
    maker: A,
    madeAt: 0,
    calledAt,
    answeredAt: calledAt + 1,
    ...fields,
  };
}

function check(reads: Read[], writes: Write[] = [], recoveriesOfA: number[] = []) {
  const breaches = breachesOf({ reads, writes, recoveries: new Map([[A, recoveriesOfA]]) });
  return breaches.map(({ guarantee, read }) => `${guarantee} at ${read.calledAt}`);
}

test('an entry that any pod serves a TTL after it first answered breaks G3', () => {
  const view = 'refreshed';
  const reads = [read(B, 2103, { view }), read(A, 100, { view }), read(A, 2100, { view })];
  expect(check([...reads, read(B, 2500, { view, madeAt: 900 })])).toEqual(['G3 at 2103']);
});

test('the old value breaks G4 on the invalidating pod at once, held or not, unless the call began earlier', () => {
  const reads = [read(A, 4999, { answeredAt: 5050 }), read(A, 5001), read(A, 5002, { version: 2 })];
  expect(check(reads, [write])).toEqual(['G4 at 5001']);
  expect(check(reads, [held])).toEqual(['G4 at 5001']);
});

test('the old value breaks G4 on another pod after l1.maxStaleness', () => {
  expect(check([read(B, 5999), read(B, 6001), read(B, 6002, { id: 8 })], [write])).toEqual(['G4 at 6001']);
});

test('a later write does not excuse missing an earlier one', () => {
  expect(check([read(B, 6001)], [{ ...write, version: 3, resolvedAt: 6000 }, write])).toEqual(['G4 at 6001']);
});

test('for a held invalidation, other pods have until l1.maxStaleness after its pod recovers', () => {
  expect(check([read(B, 9999), read(B, 10_001)], [held], [100, 9000, 20_000])).toEqual(['G4 at 10001']);
});

test('an old result that reached another pod after the invalidation breaks G4, however soon', () => {
  const late = { madeAt: 5010 };
  const reads = [read(B, 5020, { ...late, maker: WORKER }), read(B, 5021, { ...late, maker: B })];
  expect(check(reads, [write])).toEqual(['G4 at 5020']);
});

test('a run fails on one breach, one failed request or one fault that it did not survive', () => {
  const origin = { total: 1, byWorkers: 1, peakPerSecond: 1 };
  const counts = { reads: 1, writes: 1, heldWrites: 0, slowestMs: 1, slowestCallMs: 1, faults: 2, survived: 2 };
  const clean = { ...counts, origin, failures: [], breaches: [] };
  const breaches = breachesOf({ reads: [read(A, 5001)], writes: [write], recoveries: new Map() });
  expect(reportOf(clean).passed).toBe(true);
  expect(reportOf({ ...clean, breaches })).toEqual({
    passed: false,
    lines: expect.arrayContaining(['reads that break G4   1']),
  });
  expect(reportOf({ ...clean, failures: ['GET /: status 500'] }).passed).toBe(false);
  expect(reportOf({ ...clean, survived: 1 }).passed).toBe(false);
});
