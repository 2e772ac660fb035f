// What a subject costs its process besides time: memory, and stalls of the event loop.
import assert from 'node:assert/strict';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { Call } from '../keys.js';
import { SUBJECTS, type SubjectName } from '../subjects/registry.js';
import type { Setup } from '../subjects/subject.js';
import { type Row, row, VALUES } from '../values.js';

let find: Call;
let findLarge: Call;
let redisHits: () => number;
let large: Row[];
let loads = 0;

export async function open(name: SubjectName, setup: Setup): Promise<void> {
  const load: Call = async (id) => {
    loads++;
    // Parsed, so that no two rows share a string, as with rows from a database.
    return JSON.parse(JSON.stringify(row(id as number))) as Row;
  };
  const loadLarge: Call = async () => {
    loads++;
    return large;
  };
  const subject = await SUBJECTS[name]();
  const cache = await subject.open(setup, [
    { name: 'row', key: 'integer', load },
    { name: 'large', key: 'integer', load: loadLarge },
  ]);
  [find, findLarge] = cache.calls;
  redisHits = cache.redisHits ?? ((): number => 0);
}

/** Reads `count` rows from `firstId` on. Gives how many came from the origin and how many from behind L1. */
export async function readRows(firstId: number, count: number): Promise<{ loads: number; redisHits: number }> {
  const before = { loads, redisHits: redisHits() };
  for (let first = firstId; first < firstId + count; first += 100) {
    await Promise.all(Array.from({ length: 100 }, (_, index) => find(first + index)));
  }
  return { loads: loads - before.loads, redisHits: redisHits() - before.redisHits };
}

export async function liveBytes(): Promise<number> {
  // Buffers are freed some time after the collection that finds them dead.
  for (let pass = 0; pass < 3; pass++) {
    await sleep(20);
    gc!();
  }
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
}

/** The longest turn of the event loop, in ms, while a large value is read. Building the value is not counted. */
export async function longestStall(size: '1 MB' | '8 MB', id: number, path: 'miss' | 'hit'): Promise<number> {
  if (path === 'miss') large = JSON.parse(JSON.stringify(VALUES[size](0))) as Row[];
  const before = loads;
  let value: Row[] | undefined;
  let longestMs = 0;
  await nextTurn();
  let last = performance.now();
  // A rejection ends the process, and with it the suite.
  void findLarge(id).then((result) => (value = result as Row[]));
  // Goes on for a while after the answer, in case a cache stores in the background.
  for (let quietTurns = 0; quietTurns < 100; quietTurns += value ? 1 : 0) {
    await nextTurn();
    const now = performance.now();
    longestMs = Math.max(longestMs, now - last);
    last = now;
  }
  assert.equal(loads - before, path === 'miss' ? 1 : 0, `not a ${path}`);
  assert.deepEqual(value?.at(-1), large.at(-1));
  return longestMs;
}
