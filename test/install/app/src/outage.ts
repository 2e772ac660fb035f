// Boots, answers and exits with Redis down, which takes options that early releases of the peers lack.
import { strictEqual } from 'node:assert';
import { XFetchCacheService } from 'nestjs-xfetch';
import { startPod, stopPod } from './pod.js';
import { Prices } from './prices.js';

async function main(): Promise<void> {
  const app = await startPod({});
  strictEqual((await app.get(Prices).find(7)).id, 7);
  strictEqual(app.get(XFetchCacheService).health().redis, 'down');
  await stopPod(app);
  console.log('answered without Redis');
}

void main();
