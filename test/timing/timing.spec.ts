import { simulate } from './simulate.js';

describe.each([true, false])('in simulated time, with a worker: %s', (hasWorker) => {
  test.each([
    { readsPerSecond: 1, pods: 4, ttlMs: 60_000, computeMs: 50, queueMs: 5 },
    { readsPerSecond: 15, pods: 1, ttlMs: 4000, computeMs: 90, queueMs: 5 },
    { readsPerSecond: 1000, pods: 4, ttlMs: 60_000, computeMs: 50, queueMs: 500 },
    { readsPerSecond: 800, pods: 4, ttlMs: 2000, computeMs: 100, queueMs: 5 },
  ])('%j is at most 1%% late, for at most 1.3 origin calls a TTL', async (workload) => {
    // A share near 1% needs many expiries, which only the quiet keys can have quickly.
    const ttls = workload.readsPerSecond < 100 ? 1000 : 150;
    const { late, callsPerTtl } = await simulate(workload, ttls, { hasWorker });
    expect(late).toBeLessThanOrEqual(0.01);
    expect(callsPerTtl).toBeGreaterThanOrEqual(0.99);
    expect(callsPerTtl).toBeLessThanOrEqual(1.3);
  });
});

test('a key that is read once in a while is not kept warm, and its readers wait', async () => {
  const { late } = await simulate({ readsPerSecond: 0.1, pods: 1, ttlMs: 2000, computeMs: 50, queueMs: 5 }, 500);
  expect(late).toBeGreaterThan(0.8);
});
