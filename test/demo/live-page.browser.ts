import { request } from 'node:http';
import { jest } from '@jest/globals';
import type { Browser, Page } from 'playwright-core';
import { launchChromium } from '../../scripts/demo/live/chromium.js';
import { http, type Program, runNode, until } from './program.js';

jest.setTimeout(180_000);

let demo: Program;
let url: string;
let browser: Browser;
let page: Page;
const problems: string[] = [];

const click = (name: string) => page.getByRole('button', { name }).click();
const choose = (name: string) => page.getByRole('radio', { name }).check();
const timeline = async () => (await http(`${url}/state`)).body.timeline;
const since = (start: number, marks: any[]) => marks.filter(({ at }) => at > start);

/** Whether the chart's canvas holds a pixel of the colour that the page's style sheet gives that name. */
const isDrawn = (chart: string, colour: string) =>
  page.evaluate(
    ([chart, colour]) => {
      const canvas = document.querySelector<HTMLCanvasElement>(`#${chart}-chart canvas`)!;
      const { data } = canvas.getContext('2d')!.getImageData(0, 0, canvas.width, canvas.height);
      const wanted = parseInt(getComputedStyle(document.body).getPropertyValue(`--${colour}`).slice(1), 16);
      return data.some((red, at) => at % 4 === 0 && (red << 16) + (data[at + 1] << 8) + data[at + 2] === wanted);
    },
    [chart, colour],
  );

beforeAll(async () => {
  browser = await launchChromium();
  demo = runNode(['node', 'build/scripts/demo/start.js']);
  url = await until(() => /Live page +(\S+)/.exec(demo.output)?.[1]);
  page = await browser.newPage();
  page.setDefaultTimeout(100_000);
  page.on('pageerror', (error) => problems.push(error.message));
  page.on('response', (response) => response.ok() || problems.push(`${response.status()} ${response.url()}`));
  page.on('request', (sent) => sent.url().startsWith(url) || problems.push(`not local: ${sent.url()}`));
  await page.goto(url);
  await page.getByText('2 API pods').waitFor();
});

afterAll(() => Promise.all([browser?.close(), demo?.stop()]));

test('under load with XFetch, the page draws queries, latency, expiries and refreshes by the worker', async () => {
  expect(await isDrawn('latency', 'p99')).toBe(false);
  await click('Start load');
  await page.getByText(/expiries [1-9]\d*, early refreshes on the worker [1-9]/).waitFor();
  const drawn = [isDrawn('queries', 'queries'), isDrawn('queries', 'worker'), isDrawn('latency', 'p99')];
  expect(await Promise.all(drawn)).toEqual([true, true, true]);
});

test('invalidating a product shows its new price on both pods, in the product and the list', async () => {
  await click('Invalidate a product');
  const message = await page.getByText('went from').textContent();
  const [from, to, ...seen] = message!.match(/\d+\.\d\d/g)!;
  expect(Number(to)).toBeCloseTo(Number(from) + 1);
  expect(seen).toEqual([to, to, to, to]);
});

test('with the worker stopped, API pods refresh early, until it is started again', async () => {
  await click('Stop worker');
  await page.getByRole('button', { name: 'Start worker' }).waitFor();
  const stopped = Date.now();
  await until(async () => since(stopped, (await timeline()).refreshes).some(({ onWorker }) => !onWorker));
  expect(await until(() => isDrawn('queries', 'api'))).toBe(true);
  await click('Start worker');
  await until(async () => since(stopped, (await timeline()).refreshes).some(({ onWorker }) => onWorker));
});

test('with Redis frozen, XFetch answers every request', async () => {
  const [pod] = (await http(`${url}/state`)).body.pods;
  const redisState = async () => (await http(`${pod.url}/health/ready`)).body.details.cache.redis;
  const frozen = Date.now();
  await click('Freeze Redis');
  await until(async () => (await redisState()) === 'down');
  // Longer than a request may take, so that one that hangs would show as an error.
  await until(async () => since(frozen + 6000, (await timeline()).samples).some(({ requests }) => requests > 0));
  await click('Thaw Redis');
  await until(async () => (await redisState()) === 'up');
  expect(since(frozen, (await timeline()).samples).filter(({ errors }) => errors > 0)).toEqual([]);
});

test.each([
  ['Plain TTL', 'ttl'],
  ['No cache', 'none'],
])('choosing %s sends the load there, and XFetch gets no more of it', async (label, strategy) => {
  await choose(label);
  const { from } = await until(async () => (await timeline()).stretches.find((run: any) => run.strategy === strategy));
  const [pod] = (await http(`${url}/state`)).body.pods;
  const hits = async () => (await http(pod.metricsUrl)).body.match(/^xfetch_hits.*/gm);
  const before = await hits();
  const busy = ({ requests, queriesPerSecond }: any) => requests > 0 && queriesPerSecond > 0;
  await until(async () => since(from + 2000, (await timeline()).samples).some(busy));
  expect([before.length > 0, await hits()]).toEqual([true, before]);
});

test('stopping the load ends the requests', async () => {
  await click('Stop load');
  await page.getByRole('button', { name: 'Start load' }).waitFor();
  expect(await until(async () => (await timeline()).samples.at(-1).requests === 0)).toBe(true);
});

test('the page met no error and loaded nothing from elsewhere', () => {
  expect(problems).toEqual([]);
});

test.each([{ origin: 'http://shop.example' }, { host: 'shop.example' }])(
  'a request with %j is refused',
  async (headers) => {
    const status = await new Promise((resolve, reject) => {
      request(`${url}/price-change`, { method: 'POST', headers }, (response) => resolve(response.resume().statusCode))
        .on('error', reject)
        .end();
    });
    expect(status).toBe(403);
  },
);

test('Ctrl-C with Redis frozen stops every pod, and the page says so', async () => {
  const { pods } = (await http(`${url}/state`)).body;
  await click('Freeze Redis');
  await page.getByRole('button', { name: 'Thaw Redis' }).waitFor();
  expect(await demo.stop('SIGINT')).toBe(0);
  for (const pod of pods) await expect(http(`${pod.url}/health/live`)).rejects.toThrow('fetch failed');
  await page.getByText('The demo is not running').waitFor();
});
