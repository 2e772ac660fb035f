import { freePort } from '../../scripts/servers/index.js';
import { freshNamespace } from '../support/app.js';
import { killPods, startPod } from '../support/pod.js';
import { until } from '../support/waiting.js';
import { useFleet } from './fleet.js';

const fleet = useFleet();
const namespace = freshNamespace();

async function serve(worker: boolean) {
  const port = await freePort();
  const options = { ...fleet.options(), namespace, worker };
  await startPod(new URL('./http.pod.ts', import.meta.url), options, { env: { PORT: `${port}` } });
  const get = (path: string, role = '') => fetch(`http://127.0.0.1:${port}/${path}`, { headers: { role } });
  const json = async (path: string, role?: string): Promise<any> => (await get(path, role)).json();
  await until(async () => (await json('state')).health.status === 'up');
  return { get, json };
}

type Server = Awaited<ReturnType<typeof serve>>;
let worker: Server;
let api: Server;
beforeAll(async () => {
  worker = await serve(true);
  api = await serve(false);
});
afterAll(killPods);

test.each([
  ['above', 'Above'],
  ['below', 'Below'],
])('placed %s route, role, guard and documentation decorators, it leaves them in force', async (route, summary) => {
  const first = await api.json(`${route}/7?a=1&b=2`, 'admin');
  expect(first).toEqual({ id: 7, query: { a: '1', b: '2' }, load: expect.any(Number) });
  const hit = await api.get(`${route}/7?b=2&a=1`, 'admin');
  expect([await hit.json(), hit.headers.get('x-kind')]).toEqual([first, 'report']);
  expect((await api.get(`${route}/7?a=1&b=2`, 'guest')).status).toBe(403);
  expect((await api.json(`${route}/7?a=2`, 'admin')).load).toBe(first.load + 1);
  expect(await api.json(`documentation/${route}`)).toEqual({ name: route, summary });
});

test('an @Exclude() field is absent on every path, on a freshly started pod too', async () => {
  const loaderOf = async ({ json }: Server, id: string) => {
    const body = await json(`users/${id}`);
    expect(body).toEqual({ users: [{ pid: expect.any(Number) }] });
    return body.users[0].pid;
  };
  for (const id of ['1', '2']) for (const pod of [api, api, api, worker, worker]) await loaderOf(pod, id);
  const { pid, stats } = await worker.json('state');
  expect(stats['Shop.users']).toMatchObject({ misses: 1, l2Hits: 1, l1Hits: 2 });
  await until(async () => (await loaderOf(api, 'hot')) === pid);
});

test('50 callers of a method that throws NotFoundException make one load and get 404', async () => {
  const responses = await Promise.all(Array.from({ length: 50 }, () => api.get('missing/50')));
  for (const response of responses) {
    expect([response.status, await response.json()]).toMatchObject([404, { message: 'No such product' }]);
  }
  expect((await api.json('state')).stats['Shop.missing']).toMatchObject({ misses: 1, errors: 0 });
});
