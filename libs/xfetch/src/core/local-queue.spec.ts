import { settle } from '../../../../test/support/manual-time.js';
import { gate } from '../../../../test/support/waiting.js';
import { LocalQueue } from './local-queue.js';

function fill(concurrency: number, tasks: number) {
  const queue = new LocalQueue(concurrency);
  const { opened, open } = gate();
  const begun: number[] = [];
  const dropped: number[] = [];
  for (let id = 0; id < tasks; id++) {
    const run = () => {
      begun.push(id);
      return opened;
    };
    queue.push({ run, dropped: () => void dropped.push(id) });
  }
  return { queue, open, begun, dropped };
}

test('it runs no more than its concurrency at once, and the rest in order', async () => {
  const { open, begun } = fill(2, 5);
  await settle();
  expect(begun).toEqual([0, 1]);
  open();
  await settle();
  expect(begun).toEqual([0, 1, 2, 3, 4]);
});

test('past 10,000 waiting it drops the oldest, and tells it so', () => {
  expect(fill(1, 10_003).dropped).toEqual([1, 2]);
});

test('draining drops what waits, and ends when the running tasks do', async () => {
  const { queue, open, dropped } = fill(1, 3);
  let drained = false;
  const draining = queue.drain().then(() => (drained = true));
  await settle();
  expect([drained, dropped]).toEqual([false, [1, 2]]);
  open();
  expect(await draining).toBe(true);
});
