import { setTimeout as delay } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { BESTSELLERS_TTL_MS } from '../../libs/catalogue/src/index.js';
import { HOT_CATEGORY, Load, REQUESTS_PER_SECOND } from './load.js';
import { BURST_CALLS, type Outcome, STRATEGIES, type Strategy } from './pods/messages.js';
import { run } from './stack/run.js';
import { type Stack, startStack } from './stack/stack.js';
import { summarise } from './summary.js';
import { formatTable, type Row } from './table.js';

const LABELS: Record<Strategy, string> = { none: 'no cache', ttl: 'plain TTL', xfetch: 'XFetch' };

await run(async (teardown, signal) => {
  const seconds = secondsPerRun();
  const stack = await startStack(teardown, console.log);
  const load = new Load(stack.apis);
  teardown.add(() => load.close());
  const refreshes = { worker: 0, api: 0 };
  stack.events.on('stored', ({ cause }) => {
    if (cause !== 'miss') refreshes[cause === 'worker' ? 'worker' : 'api']++;
  });

  const steady: Row[] = [];
  for (const strategy of STRATEGIES) {
    signal.throwIfAborted();
    load.strategy = strategy;
    await load.warm();
    steady.push(await measure(stack, strategy, () => drive(load, seconds, signal)));
  }

  console.log('Letting the list expire...');
  await delay(BESTSELLERS_TTL_MS + 1000, undefined, { signal });
  const bursts: Row[] = [];
  for (const strategy of ['ttl', 'xfetch'] as const) {
    bursts.push(await measure(stack, strategy, () => burst(stack, strategy, signal)));
  }

  console.log(`
${REQUESTS_PER_SECOND} HTTP requests a second for ${seconds} s, half for a list that expires every ${BESTSELLERS_TTL_MS / 1000} s
${formatTable(steady)}
XFetch's early refreshes: ${refreshes.worker} on the worker pod, ${refreshes.api} on an API pod.

${BURST_CALLS.toLocaleString('en-US')} calls at once for that list, once it has expired
${formatTable(bursts)}

Queries are counted by Postgres. Run "npm start" to watch it live.`);
});

function secondsPerRun(): number {
  const { seconds = '10' } = parseArgs({ options: { seconds: { type: 'string' } } }).values;
  if (Number(seconds) >= 1 && Number(seconds) <= 600) return Number(seconds);
  throw new Error(`--seconds must be a number from 1 to 600, not "${seconds}".`);
}

async function measure({ database }: Stack, strategy: Strategy, work: () => Promise<Outcome[]>): Promise<Row> {
  const before = await database.queryCount();
  const outcomes = await work();
  return { label: LABELS[strategy], queries: (await database.queryCount()) - before, ...summarise(outcomes) };
}

async function drive(load: Load, seconds: number, signal: AbortSignal): Promise<Outcome[]> {
  const outcomes: Outcome[] = [];
  process.stdout.write(`Load with ${LABELS[load.strategy]} `);
  const progress = setInterval(() => process.stdout.write('.'), 1000);
  await load.run(seconds * REQUESTS_PER_SECOND, signal, (outcome) => outcomes.push(outcome));
  clearInterval(progress);
  process.stdout.write('\n');
  return outcomes;
}

async function burst({ apis }: Stack, strategy: Strategy, signal: AbortSignal): Promise<Outcome[]> {
  console.log(`Burst with ${LABELS[strategy]}...`);
  const shares = apis.map(async ({ url }) => {
    const path = `compare/${strategy}/burst/${HOT_CATEGORY}/${apis.length}`;
    const response = await fetch(`${url}/${path}`, { method: 'POST', signal });
    if (!response.ok) throw new Error(`A pod refused the burst: ${await response.text()}`);
    return (await response.json()) as Outcome[];
  });
  const outcomes = (await Promise.all(shares)).flat();
  const failure = outcomes.findLast(({ error }) => error !== undefined);
  if (failure) console.log(`  calls failed with: ${failure.error}`);
  return outcomes;
}
