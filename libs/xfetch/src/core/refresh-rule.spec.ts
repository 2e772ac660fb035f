import { seededRandom } from '../../../../test/support/manual-time.js';
import { nextEstimateMs, safeMs, shouldRefresh, windowMs, xfetch } from './refresh-rule.js';

const timing = { ttlMs: 60_000, computeMs: 50, waitMs: 5 };

test.each([
  [200, 0.018],
  [20, 0.67],
])('with delta 50 ms and %d ms left, a share of %d of reads refreshes', (remainingMs, share) => {
  const random = seededRandom(remainingMs);
  let fired = 0;
  for (let i = 0; i < 400_000; i++) if (xfetch(remainingMs, 50, 1, 1 - random())) fired++;
  expect(Math.abs(fired / 400_000 - share)).toBeLessThan(0.002);
});

test.each([
  [20, 1],
  [100, 1],
  [20, 2],
  [100, 0.5],
])(
  'with %d Poisson reads a delta and beta %d, the mean head start is beta * (ln(n * beta) + 0.577) deltas',
  (n, beta) => {
    const random = seededRandom(n);
    const { log } = Math;
    const runs = 3000;
    let total = 0;
    for (let run = 0; run < runs; run++) {
      let remaining = 14 * beta;
      do remaining += log(1 - random()) / n;
      while (!xfetch(remaining, 1, beta, 1 - random()));
      total += remaining;
    }
    expect(Math.abs(total / runs - beta * (log(n * beta) + 0.577))).toBeLessThan(0.07 * beta);
  },
);

test('the luckiest draw fires only inside the window', () => {
  const edgeMs = windowMs({ ...timing, computeMs: 1000 }, 1, 1);
  expect(shouldRefresh({ ...timing, computeMs: 1000 }, edgeMs + 1, 1, 1, Number.MIN_VALUE)).toBe(false);
  expect(shouldRefresh({ ...timing, computeMs: 1000 }, edgeMs, 1, 1, Number.MIN_VALUE)).toBe(true);
});

test('the unluckiest draw fires from the last safe moment on', () => {
  expect(shouldRefresh(timing, safeMs(timing) + 1, 1, 1, 1)).toBe(false);
  expect(shouldRefresh(timing, safeMs(timing), 1, 1, 1)).toBe(true);
});

test('beta 0 never refreshes before expiry', () => {
  expect(shouldRefresh(timing, 0.001, 1000, 0, Number.MIN_VALUE)).toBe(false);
});

test('the window grows with beta, up to half of the TTL', () => {
  expect([0.5, 1, 2, 100].map((beta) => windowMs(timing, 1, beta))).toEqual([3000, 6000, 12_000, 30_000]);
});

test('an estimate follows a rise faster than a fall', () => {
  expect([nextEstimateMs(100, 1000), nextEstimateMs(1000, 100)]).toEqual([750, 730]);
});
