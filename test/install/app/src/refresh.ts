// Reads a key on an API pod until a worker pod has replaced it. Both must then exit by themselves.
import { deepStrictEqual, ok, strictEqual } from 'node:assert';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { XFetchCacheService } from 'nestjs-xfetch';
import { startPod, stopPod } from './pod.js';
import { Price, Prices } from './prices.js';

async function main(): Promise<void> {
  const worker = fork('dist/worker.js');
  await once(worker, 'message');
  const app = await startPod({ worker: false });
  const prices = app.get(Prices);

  let price = await prices.find(7);
  strictEqual(price.loadedBy, process.pid);
  while (price.loadedBy === process.pid) price = await setTimeout(10).then(() => prices.find(7));
  strictEqual(price.loadedBy, worker.pid);
  ok(price instanceof Price && price.loadedAt instanceof Date);

  strictEqual(await app.get(XFetchCacheService).invalidateCall(prices, 'find', 7), true);
  strictEqual((await prices.find(7)).loadedBy, process.pid);

  await stopPod(app);
  worker.disconnect();
  deepStrictEqual(await once(worker, 'exit'), [0, null]);
  console.log('refreshed by the worker');
}

void main();
