import { setTimeout as delay } from 'node:timers/promises';
import { freePort } from '../servers/index.js';
import { launchChromium } from './live/chromium.js';
import { ControlRoom } from './live/control-room.js';
import { servePage } from './live/serve-page.js';
import { run } from './stack/run.js';
import { startStack } from './stack/stack.js';

const PATH = 'docs/images/live-page.png';

await run(async (teardown, signal) => {
  const browser = await launchChromium();
  teardown.add(() => browser.close());
  const room = new ControlRoom(await startStack(teardown, console.log));
  const url = await servePage(room, await freePort(), teardown);

  const taken = new AbortController();
  const wait = (seconds: number): Promise<void> => delay(seconds * 1000, undefined, { signal });
  const perform = async (): Promise<void> => {
    console.log('Recording 45 s of load...');
    room.setStrategy('none');
    room.setLoadRunning(true);
    await wait(5);
    room.setStrategy('ttl');
    await wait(17);
    room.setStrategy('xfetch');
    await wait(14);
    await room.setWorkerRunning(false);
    await wait(7);
    // Opened last, since drawing takes processor time from the pods.
    const page = await browser.newPage({ viewport: { width: 1160, height: 600 }, deviceScaleFactor: 1.5 });
    await page.goto(url);
    await page.getByText('In view').waitFor();
    await page.screenshot({ path: PATH, fullPage: true });
    console.log(`Wrote ${PATH}`);
  };
  await Promise.all([room.record(taken.signal), perform().finally(() => taken.abort())]);
});
