// Times one subject's cached methods, and fails a sample that did not take the path it claims.
import assert from 'node:assert/strict';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { type Call, KEYS, type KeyName, type KeyShape, tenant } from '../keys.js';
import { SUBJECTS, type SubjectName } from '../subjects/registry.js';
import type { Cache, Method, Setup, Subject } from '../subjects/subject.js';
import { type ValueName, VALUES } from '../values.js';

export interface Scenario {
  name: string;
  value: ValueName;
  key: KeyName;
  /** How many keys it reads in turn. */
  keys: number;
  tags?: boolean;
  /** Holds another method's load open while it is timed. */
  loading?: boolean;
}

interface Cell extends Scenario {
  call: Call;
  invoke: KeyShape['invoke'];
  /** Calls between looks at the clock. */
  batch: number;
}

const WARM_UP: Scenario[] = [
  { name: 'order', value: 'order', key: 'integer', keys: 100 },
  { name: 'page', value: 'page', key: 'DTO', keys: 100 },
  { name: 'settings', value: 'settings', key: 'arguments', keys: 100 },
  { name: 'count', value: 'count', key: 'arguments', keys: 100 },
  { name: 'text', value: 'text', key: 'integer', keys: 100 },
];

const cells = new Map<string, Cell>();
let subject: Subject;
let setup: Setup;
let cache: Cache;
let loads = 0;
let unusedId = 1_000_000;
let heldLoad: { started: () => void; released: Promise<number> };

/** Opens the cache, fills and checks every scenario, and warms up. Gives the scenarios that the subject supports. */
export async function open(name: SubjectName, given: Setup, wanted: Scenario[], warmUpMs: number): Promise<string[]> {
  subject = await SUBJECTS[name]();
  setup = given;
  const supported = wanted.filter(({ tags }) => subject.tags || !tags);
  const scenarios = [...WARM_UP, ...supported];
  const methods = scenarios.map(({ key, value, tags }, index): Method => {
    const { idOf }: KeyShape = KEYS[key];
    const load: Call = async (...args) => {
      loads++;
      return VALUES[value](idOf(...args));
    };
    return { name: `m${index}`, key, tags, load };
  });
  const held: Call = async () => {
    heldLoad.started();
    return heldLoad.released;
  };
  cache = await subject.open(setup, [...methods, { name: 'held', key: 'integer', load: held }]);

  for (const [index, scenario] of scenarios.entries()) {
    const cell = { ...scenario, call: cache.calls[index], invoke: KEYS[scenario.key].invoke, batch: 1 };
    cells.set(scenario.name, cell);
    await inContext(async () => {
      await Promise.all(Array.from({ length: cell.keys }, (_, id) => cell.invoke(cell.call, id)));
      await checkHit(cell, cell.keys - 1);
    });
  }
  for (let pass = 0; pass < 2; pass++) {
    for (const cell of cells.values()) await inContext(() => spin(cell, warmUpMs / 2));
  }
  return supported.map((scenario) => scenario.name);
}

function inContext<Value>(work: () => Promise<Value>): Promise<Value> {
  return setup.context ? tenant.run('acme', work) : work();
}

async function checkHit(cell: Cell, id: number): Promise<void> {
  await nextTurn();
  const before = loads;
  const [first, second] = [await cell.invoke(cell.call, id), await cell.invoke(cell.call, id)];
  assert.equal(loads, before, `${cell.name}: a stored key was loaded again`);
  const expected = VALUES[cell.value](id);
  if (subject.faithful) assert.deepEqual(first, expected);
  if (typeof expected !== 'object') return;
  const plain: unknown = typeof first === 'string' ? JSON.parse(first) : structuredClone(first);
  assert.deepEqual(plain, structuredClone(expected));
  if (setup.tier === 'memory') assert.equal(first === second ? 'shared' : 'copy', subject.hit);
}

/** Calls one at a time for about `ms`. Gives the time of a call in ns. */
async function spin(cell: Cell, ms: number): Promise<number> {
  const { call, invoke, keys, batch } = cell;
  let calls = 0;
  let id = 0;
  let elapsedMs = 0;
  // A loop of settled promises starves timers and sockets, so let them run first.
  await nextTurn();
  const start = performance.now();
  while (elapsedMs < ms) {
    for (let index = 0; index < batch; index++) {
      await invoke(call, id);
      if (++id === keys) id = 0;
    }
    calls += batch;
    elapsedMs = performance.now() - start;
  }
  cell.batch = Math.ceil(calls / elapsedMs);
  return (elapsedMs * 1e6) / calls;
}

async function onlyHits(work: () => Promise<number>): Promise<number> {
  const before = { loads, redisHits: cache.redisHits?.() };
  const result = await work();
  assert.equal(loads, before.loads, 'the origin was called during hits');
  if (setup.tier === 'memory') assert.equal(cache.redisHits?.(), before.redisHits, 'an L1 hit went to Redis');
  return result;
}

async function holdLoad(): Promise<() => Promise<unknown>> {
  let release: (value: number) => void;
  const released = new Promise<number>((resolve) => (release = resolve));
  let result: Promise<unknown>;
  await new Promise<void>((started) => {
    heldLoad = { started, released };
    result = cache.calls.at(-1)!(unusedId++);
  });
  return () => {
    release(1);
    return result;
  };
}

/** The time of a hit in ns, one at a time. */
export async function timeHits(scenario: string, ms: number): Promise<number> {
  const cell = cells.get(scenario)!;
  const release = cell.loading ? await holdLoad() : undefined;
  const ns = await onlyHits(() => inContext(() => spin(cell, ms)));
  await release?.();
  return ns;
}

/** Calls a second from `width` callers, each of which asks `nextId` for its keys. */
async function flood(cell: Cell, ms: number, width: number, nextId: (caller: number) => number): Promise<number> {
  let calls = 0;
  const start = performance.now();
  const caller = async (_: unknown, index: number): Promise<void> => {
    do {
      await cell.invoke(cell.call, nextId(index));
      calls++;
    } while (performance.now() - start < ms);
  };
  await Promise.all(Array.from({ length: width }, caller));
  return (calls * 1000) / (performance.now() - start);
}

/** Hits a second with one caller a key, so that no two calls can be merged. */
export function floodHits(scenario: string, ms: number): Promise<number> {
  const cell = cells.get(scenario)!;
  return onlyHits(() => flood(cell, ms, cell.keys, (caller) => caller));
}

/** Misses a second, each on a new key. */
export async function floodMisses(scenario: string, ms: number): Promise<number> {
  const cell = cells.get(scenario)!;
  const before = { loads, unusedId };
  const rate = await flood(cell, ms, cell.keys, () => unusedId++);
  assert.equal(loads - before.loads, unusedId - before.unusedId, 'a miss did not call the origin exactly once');
  await checkHit(cell, unusedId - 1);
  return rate;
}
