import { wholeSetting } from '../../libs/catalogue/src/index.js';
import { freePort } from '../servers/index.js';
import { ControlRoom } from './live/control-room.js';
import { servePage } from './live/serve-page.js';
import { HOT_CATEGORY } from './load.js';
import { run } from './stack/run.js';
import { startStack } from './stack/stack.js';

await run(async (teardown, signal) => {
  const port = wholeSetting('PORT', await freePort());
  const stack = await startStack(teardown, console.log);
  const room = new ControlRoom(stack);
  const pageUrl = await servePage(room, port, teardown);

  console.log();
  for (const [index, { url, metricsUrl }] of stack.apis.entries()) {
    console.log(`API pod ${index + 1}   ${url}/bestsellers/${HOT_CATEGORY}   ${metricsUrl}`);
  }
  if (stack.worker) console.log(`Worker pod  ${stack.worker.metricsUrl}`);
  console.log(`\nLive page   ${pageUrl}   (Ctrl-C stops everything)`);
  await room.record(signal);
  console.log('\nStopping...');
});
