import { draw } from './charts.js';

const POLL_MS = 500;
const RECENT_MS = 5000;
const UNREACHABLE = 'The demo is not running. Start it again with "npm start".';

const element = (id) => document.getElementById(id);
const show = (id, text) => (element(id).textContent = text);
const number = (value, digits = 0) => value.toLocaleString('en-US', { maximumFractionDigits: digits });
const price = (cents) => (cents / 100).toFixed(2);

/** @type {import('../control-room.js').LiveState} */
let state;
/** Controls whose request is under way. */
const busy = new Set();

async function send(method, path, body) {
  const json = body && { headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
  const response = await fetch(path, { method, ...json }).catch(() => Promise.reject(new Error(UNREACHABLE)));
  const text = await response.text();
  const answer = text ? JSON.parse(text) : undefined;
  if (!response.ok) throw new Error(answer.message);
  return answer;
}

async function refresh() {
  try {
    state = await send('GET', 'state');
    if (element('message').textContent === UNREACHABLE) show('message', '');
    showControls();
    showFigures(state.timeline);
    draw(state.timeline);
  } catch (error) {
    show('message', error.message);
  }
}

function showControls() {
  const pods = state.pods.length === 1 ? 'one API pod' : `${state.pods.length} API pods`;
  const embedded = state.embedded ? ' Running embedded, as Redis or Postgres was not found.' : '';
  show(
    'about',
    `${state.requestsPerSecond} requests a second on ${pods}, half for one bestseller list that is slow to compute.${embedded}`,
  );
  if (!busy.has('strategy')) document.querySelector(`input[value="${state.strategy}"]`).checked = true;
  show('load', state.loadRunning ? 'Stop load' : 'Start load');
  show('worker', state.workerRunning === false ? 'Start worker' : 'Stop worker');
  show('redis', state.redisFrozen ? 'Thaw Redis' : 'Freeze Redis');
  element('price').disabled = busy.has('price');
  element('worker').disabled = busy.has('worker') || state.workerRunning === null;
  element('redis').disabled = busy.has('redis') || state.redisFrozen === null;
  element('redis').title = state.redisFrozen === null ? 'The demo freezes only a Redis that it started.' : '';
}

/** @param {import('../timeline.js').TimelineView} timeline */
function showFigures({ samples, expiries, refreshes, to }) {
  const first = samples.findLastIndex(({ at }) => at < to - RECENT_MS);
  const recent = samples.slice(Math.max(first, 0) + 1);
  if (recent.length === 0) return;
  const seconds = (recent.at(-1).at - samples[Math.max(first, 0)].at) / 1000;
  const total = (name) => recent.reduce((sum, sample) => sum + sample[name], 0);
  show('requests', number(total('requests') / seconds));
  show('queries', number(total('queriesPerSecond') / recent.length, 1));
  show('slowest', total('requests') ? `${number(Math.max(...recent.map(({ maxMs }) => maxMs ?? 0)))} ms` : '-');
  show('errors', number(total('errors')));
  const onWorker = refreshes.filter((mark) => mark.onWorker).length;
  show(
    'marks',
    `In view: expiries ${expiries.length}, early refreshes on the worker ${onWorker}, on an API pod ${refreshes.length - onWorker}.`,
  );
}

function control(id, event, action) {
  const act = async (target) => {
    busy.add(id);
    showControls();
    try {
      show('message', (await action(target)) ?? '');
    } catch (error) {
      show('message', error.message);
    }
    busy.delete(id);
    await refresh();
  };
  element(id).addEventListener(event, ({ target }) => void act(target));
}

await refresh();
control('strategy', 'change', ({ value }) => send('PUT', 'strategy', { value }));
control('load', 'click', () => send('PUT', 'load-running', { value: !state.loadRunning }));
control('worker', 'click', () => send('PUT', 'worker-running', { value: !state.workerRunning }));
control('redis', 'click', () => send('PUT', 'redis-frozen', { value: !state.redisFrozen }));
control('price', 'click', async () => {
  const { name, fromCents, toCents, pods } = await send('POST', 'price-change');
  const seen = pods.map(({ productCents, behindMs, listCents }, n) => {
    const lag = behindMs > 0 ? `, after ${number(behindMs)} ms behind,` : '';
    return `Pod ${n + 1}${lag} shows ${price(productCents)}, and ${price(listCents)} in the list.`;
  });
  return `${name} went from ${price(fromCents)} to ${price(toCents)} on pod 1. ${seen.join(' ')}`;
});
setInterval(() => void refresh(), POLL_MS);
