import { setTimeout as delay } from 'node:timers/promises';
import { ConflictException } from '@nestjs/common';
import type { Bestseller, Product } from '../../../libs/catalogue/src/index.js';
import { HOT_CATEGORY, Load, REQUESTS_PER_SECOND } from '../load.js';
import type { Outcome, Strategy } from '../pods/messages.js';
import type { Stack } from '../stack/stack.js';
import { summarise } from '../summary.js';
import { Timeline, type TimelineView } from './timeline.js';

const SAMPLE_MS = 500;
/** Twice `l1.maxStaleness`, which bounds how long a pod that is cut off keeps an old price. */
const FOLLOW_MS = 2000;

export interface LiveState {
  strategy: Strategy;
  loadRunning: boolean;
  requestsPerSecond: number;
  /** Null where the demo has none of its own to control. */
  workerRunning: boolean | null;
  redisFrozen: boolean | null;
  embedded: boolean;
  pods: Stack['apis'];
  timeline: TimelineView;
}

export interface PriceChange {
  name: string;
  fromCents: number;
  toCents: number;
  /** What each API pod answers afterwards, and for how long it first gave the old price. */
  pods: { productCents: number; behindMs: number; listCents: number | undefined }[];
}

/** Does what the page's buttons ask, and records what follows. */
export class ControlRoom {
  private readonly timeline = new Timeline();
  private readonly load: Load;
  private outcomes: Outcome[] = [];
  private strategy: Strategy = 'xfetch';
  private loading?: AbortController;
  private lastRun = Promise.resolve();
  private redisFrozen = false;

  constructor(private readonly stack: Stack) {
    this.load = new Load(stack.apis);
    stack.events.on('stored', ({ strategy, cause }) => {
      if (strategy === this.load.strategy) this.timeline.addStored(Date.now(), cause);
    });
  }

  /** Takes samples until `signal` aborts, then stops the load. */
  async record(signal: AbortSignal): Promise<void> {
    const read = async (): Promise<{ count: number; at: number }> => ({
      count: await this.stack.database.queryCount(),
      at: Date.now(),
    });
    try {
      for (let last = await read(); !signal.aborted;) {
        await delay(SAMPLE_MS);
        const next = await read();
        const queriesPerSecond = ((next.count - last.count) * 1000) / (next.at - last.at);
        const summary = summarise(this.outcomes.splice(0));
        this.timeline.addSample({ at: next.at, queriesPerSecond, ...summary });
        last = next;
      }
    } finally {
      this.setLoadRunning(false);
      this.load.close();
    }
  }

  state(): LiveState {
    const { apis, database, redis, worker } = this.stack;
    return {
      strategy: this.strategy,
      loadRunning: this.loading !== undefined,
      requestsPerSecond: REQUESTS_PER_SECOND,
      workerRunning: worker?.running ?? null,
      redisFrozen: redis.kind === 'own' ? this.redisFrozen : null,
      embedded: redis.kind === 'embedded' || database.kind === 'embedded',
      pods: apis,
      timeline: this.timeline.view(Date.now()),
    };
  }

  setStrategy(strategy: Strategy): void {
    this.strategy = strategy;
    this.setLoadRunning(this.loading !== undefined);
  }

  /** A run waits for the requests of the one before, so that no strategy is charged with another's backlog. */
  setLoadRunning(running: boolean): void {
    this.loading?.abort();
    this.loading = running ? new AbortController() : undefined;
    const signal = this.loading?.signal;
    if (signal) this.lastRun = this.lastRun.then(() => this.drive(signal));
  }

  async setWorkerRunning(running: boolean): Promise<void> {
    if (!this.stack.worker) throw new ConflictException('Without Redis there is no worker.');
    await this.stack.worker.setRunning(running);
    this.timeline.addAction(Date.now(), running ? 'worker started' : 'worker stopped');
  }

  setRedisFrozen(frozen: boolean): void {
    const { redis } = this.stack;
    if (redis.kind !== 'own') throw new ConflictException('The demo freezes only a Redis that it started.');
    redis.server[frozen ? 'freeze' : 'thaw']();
    this.redisFrozen = frozen;
    this.timeline.addAction(Date.now(), frozen ? 'Redis frozen' : 'Redis thawed');
  }

  /** Raises the top seller's price on the first pod, which invalidates it, and reads it back from every pod. */
  async changePrice(): Promise<PriceChange> {
    const { apis } = this.stack;
    const list = (url: string): Promise<Bestseller[]> => call(`${url}/bestsellers/${HOT_CATEGORY}`);
    const [{ id, name, priceCents: fromCents }] = await list(apis[0].url);
    const readBack = async (url: string, expectedCents: number): Promise<PriceChange['pods'][number]> => {
      const began = performance.now();
      const read = async (): Promise<number> => (await call<Product>(`${url}/products/${id}`)).priceCents;
      let productCents = await read();
      let behindMs = 0;
      while (productCents !== expectedCents && behindMs < FOLLOW_MS) {
        behindMs = performance.now() - began;
        productCents = await delay(10).then(read);
      }
      return { productCents, behindMs, listCents: (await list(url)).find((product) => product.id === id)?.priceCents };
    };
    // Every pod holds the old price first, or the read-back would prove nothing.
    await Promise.all(apis.map(({ url }) => readBack(url, fromCents)));
    const saved = await call<Product>(`${apis[0].url}/products/${id}/price`, {
      method: 'PUT',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ priceCents: fromCents + 100 }),
    });
    this.timeline.addAction(Date.now(), 'invalidated');
    const pods = await Promise.all(apis.map(({ url }) => readBack(url, saved.priceCents)));
    return { name, fromCents, toCents: saved.priceCents, pods };
  }

  private async drive(signal: AbortSignal): Promise<void> {
    if (signal.aborted) return;
    this.load.strategy = this.strategy;
    await this.load.warm();
    const stretch = this.timeline.addStretch(Date.now(), this.load.strategy);
    await this.load.run(Infinity, signal, (outcome) => this.outcomes.push(outcome));
    stretch.to = Date.now();
  }
}

async function call<T>(url: string, init?: RequestInit): Promise<T> {
  const response = await fetch(url, init);
  if (!response.ok) throw new ConflictException(`A pod answered ${response.status}: its pool may be exhausted.`);
  return (await response.json()) as T;
}
