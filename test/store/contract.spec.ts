import { systemClock } from '../../libs/xfetch/src/core/clock.js';
import { Events } from '../../libs/xfetch/src/core/events.js';
import { MemoryStore } from '../../libs/xfetch/src/core/memory-store.js';
import { type Claim, type Lease, LOG_LENGTH, type Store } from '../../libs/xfetch/src/core/store.js';
import { Server } from '../../libs/xfetch/src/redis/connection.js';
import { RedisStore } from '../../libs/xfetch/src/redis/redis-store.js';
import { type RedisServer, startRedis } from '../../scripts/servers/index.js';
import { freshNamespace } from '../support/app.js';
import { L1 } from '../support/bare-pod.js';
import { seededRandom } from '../support/manual-time.js';
import { until } from '../support/waiting.js';

let redis: RedisServer;
const opened: RedisStore[] = [];
beforeAll(async () => {
  redis = await startRedis();
});
afterEach(() => Promise.all(opened.splice(0).map((store) => store.close())));
afterAll(() => redis.stop());

const stores = {
  memory: async (): Promise<Store> => new MemoryStore(systemClock, L1),
  async redis(): Promise<Store> {
    const place = { server: new Server(redis.url), prefix: `${freshNamespace()}:`, holdsJobs: false };
    const limits = { timeoutMs: 5000, maxStalenessMs: 1000 };
    const store = new RedisStore({ ...place, ...limits, events: new Events(), isWorker: () => false });
    opened.push(store);
    await store.session.start();
    return store;
  },
};

const at = (key: string) => ({ key, identity: key.split('@')[0] });
const ALWAYS: Claim = { lease: 'always' };
const NEVER: Claim = { lease: 'never' };

function writeOf(payload: string, tags: string[] = [], times = {}) {
  return { payload, tags, ttlMs: 60_000, graceMs: 0, servableMs: 0, computeMs: 7, waitMs: 3, ...times };
}

describe.each(['memory', 'redis'] as const)('the %s store', (kind) => {
  let store: Store;
  let heard: unknown[];
  beforeEach(async () => {
    store = await stores[kind]();
    heard = [];
    const settled = (key: string, settlement: string) => heard.push(`${settlement} ${key}`);
    store.listen({ invalidated: (tags) => heard.push(tags), settled, synced() {}, interrupted() {} });
  });

  const lease = async (key: string, claim = ALWAYS) => {
    const answer = await store.claim(at(key), claim);
    if (answer.kind !== 'leased') throw new Error(`Expected a lease, got ${answer.kind}`);
    return answer.lease;
  };
  const kindOf = async (key: string, claim = NEVER) => (await store.claim(at(key), claim)).kind;

  test('leases a key to one of many claims, and then gives what that one committed', async () => {
    const answers = await Promise.all([1, 2, 3].map(() => store.claim(at('k/a'), ALWAYS)));
    expect(answers.map((answer) => answer.kind)).toEqual(['leased', 'busy', 'busy']);
    const held = (answers[0] as { lease: Lease }).lease;
    expect(await store.commit(held, writeOf('é\n😀', ['t/x', 't/y']), false)).toBe('stored');
    const envelope = { payload: 'é\n😀', tags: ['t/x', 't/y'], version: held.token, computeMs: 7, waitMs: 3 };
    expect(await store.claim(at('k/a'), ALWAYS)).toMatchObject({ kind: 'found', envelope });
  });

  test.each([[['k/a']], [['t/late']], ['all' as const]])('fences a lease from before invalidating %j', async (what) => {
    const held = await lease('k/a');
    await store.invalidate(what);
    expect(heard).toEqual([what]);
    expect(await store.commit(held, writeOf('old', ['t/late']), false)).toBe('fenced');
    expect(await kindOf('k/a')).toBe('absent');
  });

  test('lets a lease pass an unrelated invalidation, but not more than its log holds', async () => {
    const [short, long] = [await lease('k/short'), await lease('k/long')];
    await store.invalidate(['t/other']);
    expect(await store.commit(short, writeOf('x', ['t/own']), false)).toBe('stored');
    await store.invalidate(Array.from({ length: 2 * LOG_LENGTH + 1 }, (_, i) => `t/${i}`));
    expect(await store.commit(long, writeOf('x'), false)).toBe('fenced');
  });

  test('hands an outdated lease to a waiter, after which its holder neither writes nor unlocks', async () => {
    const old = await lease('k/a');
    await store.invalidate(['t/x']);
    const taken = await lease('k/a', { lease: 'always', waitingWith: ['k/a', 't/x'] });
    expect(await store.commit(old, writeOf('old'), false)).toBe('fenced');
    await store.release(old, 'retry', false);
    expect(await store.leaseOf(at('k/a'))).toBeGreaterThan(0);
    expect(await store.commit(taken, writeOf('new'), false)).toBe('stored');
    expect(await store.leaseOf(at('k/a'))).toBeUndefined();
  });

  test('announces the end of a lease only when somebody waits for it', async () => {
    await store.commit(await lease('k/alone'), writeOf('x'), false);
    const held = await lease('k/awaited');
    await store.claim(at('k/awaited'), { lease: 'always', waitingWith: ['k/awaited'] });
    await store.release(held, 'failed', false);
    await until(() => heard.length > 0);
    expect(heard).toEqual(['failed k/awaited']);
  });

  test('gives an expired entry only as the old one beside a lease', async () => {
    await store.commit(await lease('k/a'), writeOf('old', [], { ttlMs: 1, graceMs: 60_000 }), false);
    await until(async () => (await kindOf('k/a')) === 'absent');
    expect(await store.claim(at('k/a'), ALWAYS)).toMatchObject({ kind: 'leased', old: { payload: 'old' } });
  });

  test('set fences loads and drops every variant of the identity', async () => {
    await store.commit(await lease('k/a@2/'), writeOf('variant', ['k/a']), false);
    const held = await lease('k/a');
    expect(await store.set(at('k/a'), writeOf('set'))).toBe(true);
    expect(await store.commit(held, writeOf('loaded'), false)).toBe('fenced');
    expect(await store.claim(at('k/a'), NEVER)).toMatchObject({ envelope: { payload: 'set' } });
    expect(await kindOf('k/a@2/')).toBe('absent');
  });
});

/** The model test runs on the memory store, so Redis has to agree with it in every answer. */
test.each([1, 2, 3, 4])('both stores give the same answers to random requests (seed %d)', async (seed) => {
  const transcriptOf = async (store: Store) => {
    const random = seededRandom(seed);
    const pick = <T>(items: readonly T[]) => items[Math.floor(random() * items.length)];
    const leases: Lease[] = [];
    const versions = new Map<string, number>();
    const transcript = [];
    for (let step = 0; step < 600; step++) {
      const location = at(pick(['k/a', 'k/a@2/', 'k/b']));
      const own = ({ key, identity }: typeof location) => (key === identity ? [] : [identity]);
      const tags = pick([[], ['t/x'], ['t/x', 't/y'], ['k/c']]);
      const draw = random();
      if (draw < 0.5) {
        const lease = pick(['always', 'always', 'if-present', 'never'] as const);
        const replacing = pick([undefined, versions.get(location.key)]);
        const waitingWith = pick([undefined, [location.identity, ...tags]]);
        const answer = await store.claim(location, { lease, replacing, waitingWith });
        if (answer.kind === 'leased') leases.push(answer.lease);
        if (answer.kind === 'found') versions.set(location.key, answer.envelope.version);
        transcript.push([answer.kind, (answer as any).envelope?.payload, (answer as any).old?.payload]);
      } else if (draw < 0.85 && leases.length > 0) {
        const [held] = leases.splice(Math.floor(random() * leases.length), 1);
        if (draw < 0.78) transcript.push(await store.commit(held, writeOf(`${step}`, [...own(held), ...tags]), false));
        else await store.release(held, pick(['retry', 'gone'] as const), false);
      } else if (draw > 0.96) await store.set(location, writeOf(`${step}`, [...own(location), ...tags]));
      else if (draw > 0.85) await store.invalidate(pick([['t/x'], ['t/y'], ['k/a'], ['k/b', 'k/c'], 'all' as const]));
    }
    return transcript;
  };
  const expected = await transcriptOf(await stores.memory());
  expect(expected).toEqual(expect.arrayContaining(['stored', 'fenced']));
  expect(await transcriptOf(await stores.redis())).toEqual(expected);
});
