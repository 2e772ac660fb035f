import { userTag } from '../../libs/xfetch/src/codec/cache-key.js';
import { TypeRegistry } from '../../libs/xfetch/src/codec/type-registry.js';
import { ValueCodec } from '../../libs/xfetch/src/codec/value-codec.js';
import type { RefreshJob } from '../../libs/xfetch/src/core/call.js';
import { MemoryStore } from '../../libs/xfetch/src/core/memory-store.js';
import type { Invalidation, Location } from '../../libs/xfetch/src/core/store.js';
import { BarePod, L1, MAX_STALENESS_MS } from '../support/bare-pod.js';
import { ManualTime, seededRandom, settle } from '../support/manual-time.js';
import { context, openShop, type Origin, ROWS, tagOf, TTL_MS, UNTAGGED, type Value } from './shop.js';
import { type Server, Wire } from './wire.js';

const STEPS = 120;
const codec = new ValueCodec(new TypeRegistry([]));

/** A safeguard to take away, to show that the checks then fail. */
export type Sabotage = 'store fence' | 'local fence' | 'expiry' | 'heartbeat';

export class Tally {
  reads = 0;
  l1Hits = 0;
  l2Hits = 0;
  joined = 0;
  staleServes = 0;
  workerRefreshes = 0;
  takeovers = 0;
  writes = 0;
  fenced = 0;
  lostMessages = 0;
}

/** Runs one random interleaving over three pods. Gives the guarantees that it broke, each with the steps before it. */
export async function runSchedule(seed: number, tally: Tally, sabotage?: Sabotage): Promise<string[]> {
  const random = seededRandom(seed);
  const pick = <T>(items: readonly T[]) => items[Math.floor(random() * items.length)];
  const time = new ManualTime(random);
  const steps: string[] = [];
  const breaches: string[] = [];
  const check = (holds: boolean, what: () => string) => {
    if (!holds) breaches.push(`seed ${seed}: ${what()}\n${steps.join('\n')}`);
  };

  // The origin, and when each value's life began.
  const versions = Array<number>(ROWS).fill(0);
  const bornAt: number[] = [];
  const loads: { resolve(): void; reject(error: Error): void }[] = [];
  const origin: Origin = {
    versions,
    pause: () => new Promise((resolve, reject) => loads.push({ resolve, reject })),
    finish: (rows, tenant) => ({ id: bornAt.push(time.now) - 1, rows, tenant }),
  };

  // The store, and the writes whose invalidation it has taken.
  const store = new MemoryStore(time.clock(), L1);
  const writeOf = new Map<Invalidation, { row: number; version: number }>();
  const taken: { at: number; row: number; version: number }[] = [];
  const stored = new Map<string, Location>();
  const server: Server = {
    store,
    log: [],
    async commit(lease, write, announce) {
      if (sabotage === 'store fence') Object.assign(lease, { seq: server.log.length });
      const status = await store.commit(
        lease,
        sabotage === 'expiry' ? { ...write, ttlMs: 2 * TTL_MS } : write,
        announce,
      );
      if (status === 'fenced') tally.fenced++;
      else bornAt[(codec.decode(write.payload) as Value).id] = time.now;
      stored.set(lease.key, lease);
      return status;
    },
  };
  const invalidated = (invalidation: Invalidation) => {
    server.log.push(invalidation);
    taken.push({ at: time.now, ...(writeOf.get(invalidation) ?? { row: 0, version: 0 }) });
  };
  store.listen({ invalidated, synced() {}, settled() {}, interrupted() {} });

  const jobs = new Map<string, RefreshJob>();
  const queue = {
    add: async (job: RefreshJob) => jobs.has(job.key) || Boolean(jobs.set(job.key, job)),
    remove: (key: string) => void jobs.delete(key),
  };
  const pods = [0, 1, 2].map((id) => {
    const clock = time.clock(Math.floor(random() * 1e9));
    const wire = new Wire(server, clock);
    const bare = new BarePod({ store: wire, clock, queue, l1: { ...L1, maxEntries: pick([2, 100, 100]) } }, context);
    const { ledger } = bare.cache.pod;
    if (sabotage === 'local fence') ledger.touched = () => false;
    if (sabotage === 'heartbeat') ledger.synced(Infinity);
    return { id, wire, bare, shop: openShop(bare, origin), resolved: Array<number>(ROWS).fill(0) };
  });
  type Pod = (typeof pods)[number];

  let open = 0;
  const track = (work: Promise<unknown>) => {
    open++;
    void work.finally(() => open--);
  };
  const checkRows = (value: Value, least: number[], where: string) => {
    for (const [row, version] of Object.entries(value.rows)) {
      check(
        version >= least[+row],
        () => `G4: ${where} has row ${row} at ${version}, after ${least[+row]} was invalidated`,
      );
    }
  };
  const leastVersions = (writes: typeof taken, floor = Array<number>(ROWS).fill(0)) =>
    floor.map((least, row) => Math.max(least, ...writes.filter((w) => w.row === row).map((w) => w.version)));

  const read = (pod: Pod) => {
    const method = pick(favourites.map((index) => pod.shop[index]));
    const tenant = pick(['a', 'a', 'a', 'b']);
    const calledAt = time.now;
    const binding = taken.filter(({ at }, position) => position < pod.wire.heard || at + MAX_STALENESS_MS <= calledAt);
    const least = leastVersions(binding, pod.resolved);
    const where = `the read of ${method.name} on pod ${pod.id} at ${calledAt}`;
    const answered = (value: Value) => {
      tally.reads++;
      checkRows(value, least, where);
      check(calledAt - bornAt[value.id] < TTL_MS + method.staleMs, () => `G3: ${where} is from ${bornAt[value.id]}`);
      check(value.tenant === (method.hasContext ? tenant : undefined), () => `G6: ${where} is of ${value.tenant}`);
    };
    const failed = (error: Error) => check(/origin|timeout/.test(error.message), () => `${where}: ${error.stack}`);
    track(method.read(tenant).then(answered, failed));
    return `read ${method.name} as ${tenant}`;
  };

  const write = (pod: Pod) => {
    const row = Math.floor(random() * ROWS);
    const version = ++versions[row];
    const invalidation = [row === UNTAGGED ? pod.bare.methods.get('bare')!.identityOf([]) : userTag(tagOf(row))];
    writeOf.set(invalidation, { row, version });
    tally.writes++;
    const resolved = () => (pod.resolved[row] = Math.max(pod.resolved[row], version));
    track(pod.bare.cache.invalidator.invalidate(invalidation).then(resolved));
    return `write row ${row} at ${version}`;
  };

  const takeAny = <T>(items: T[]) => items.splice(Math.floor(random() * items.length), 1)[0];
  const flush = async ({ wire }: Pod) => {
    while (wire.requests.length > 0) await wire.executeRequest();
    while (wire.replies.length > 0) wire.deliverReply();
  };
  const evict = (pod: Pod) => {
    const key = pick([...stored.keys()]);
    pick([pod.bare.cache.pod.l1, (store as any).records, (store as any).leases]).delete(key);
  };

  // Each schedule has a temper of its own, so that some dwell on few keys, on faults or on a slow network.
  const favourites = Array.from({ length: pick([1, 2, 4]) }, () => Math.floor(random() * 5));
  const [faults, haste] = [pick([0, 1, 2]), pick([2, 10, 30])];
  const always = () => true;
  const actions: [weight: number, name: string, possible: (pod: Pod) => unknown, act: (pod: Pod) => unknown][] = [
    [22, '', always, read],
    [pick([1, 4]), '', always, write],
    [0.3, 'clear', always, (pod) => track(pod.bare.cache.invalidator.invalidate('all'))],
    [8, 'execute', ({ wire }) => wire.requests.length, ({ wire }) => wire.executeRequest()],
    [8, 'reply', ({ wire }) => wire.replies.length, ({ wire }) => wire.deliverReply()],
    [haste, 'round trip', ({ wire }) => wire.requests.length + wire.replies.length, flush],
    [8, 'message', ({ wire }) => wire.messages.length, ({ wire }) => wire.messages.shift()!()],
    [
      2,
      'lose message',
      ({ wire }) => wire.messages.length,
      ({ wire }) => wire.messages.shift() && tally.lostMessages++,
    ],
    [4, 'beat', ({ wire }) => wire.isUp, ({ wire }) => wire.beat()],
    [14, 'finish load', () => loads.length, () => takeAny(loads).resolve()],
    [faults, 'fail load', () => loads.length, () => takeAny(loads).reject(new Error('origin'))],
    [faults, 'cut', ({ wire }) => wire.isUp, ({ wire }) => wire.cut()],
    [2, 'restore', ({ wire }) => !wire.isUp, ({ wire }) => wire.restore()],
    [faults, 'evict', () => stored.size, evict],
    [8, 'job', () => jobs.size, (pod) => runJob(pod, pick([...jobs.values()]))],
    [7, 'wait', always, () => time.advance(pick([5, 60, 300, 600, 900, 1400]))],
  ];
  const runJob = (pod: Pod, job: RefreshJob) => {
    // A job that stays can run twice, as one whose worker stalled does.
    if (random() < 0.8) jobs.delete(job.key);
    track(pod.bare.runJob(job));
  };

  for (let step = 0; step < STEPS && breaches.length === 0; step++) {
    const pod = pick(pods);
    const possible = actions.filter((action) => action[2](pod));
    let draw = random() * possible.reduce((sum, [weight]) => sum + weight, 0);
    const [, name, , act] = possible.find(([weight]) => (draw -= weight) < 0)!;
    const at = time.now;
    const told = await act(pod);
    steps.push(`${at} pod ${pod.id}: ${name || (told as string)}`);
    await settle();

    const least = leastVersions(taken);
    for (const location of stored.values()) {
      const kept = (store as any).records.peek(location.key);
      if (kept) checkRows(codec.decode(kept.write.payload) as Value, least, `the store's ${location.key}`);
    }
  }

  // Once the faults stop, every call must end.
  for (const { wire } of pods) if (!wire.isUp) await wire.restore();
  const isBusy = () => loads.length > 0 || pods.some(({ wire }) => wire.requests.length + wire.replies.length > 0);
  for (let round = 0; (open > 0 || isBusy()) && round < 200; round++) {
    if (!isBusy()) await time.advance(1000);
    for (const load of loads.splice(0)) load.resolve();
    for (const pod of pods) await flush(pod);
    for (const { wire } of pods) for (const deliver of wire.messages.splice(0)) deliver();
    await settle();
  }
  check(open === 0, () => `${open} calls never ended`);

  for (const counters of pods.flatMap(({ bare }) => Object.values(bare.engine.stats()))) {
    for (const name of Object.keys(counters)) if (name in tally) (tally as any)[name] += (counters as any)[name];
  }
  return breaches;
}
