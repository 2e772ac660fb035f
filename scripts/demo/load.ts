import { Agent, get } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { Category } from '../../libs/catalogue/src/index.js';
import type { Outcome, Strategy } from './pods/messages.js';

export const REQUESTS_PER_SECOND = 200;
export const HOT_CATEGORY = Category.Books;
const HOT_PRODUCTS = 25;
const TIMEOUT_MS = 5000;

/** Shoppers: every other request is for one bestseller list, the rest for a few products, spread over the pods. */
export class Load {
  strategy: Strategy = 'xfetch';
  private readonly agent = new Agent({ keepAlive: true });

  constructor(private readonly apis: { url: string }[]) {}

  /** Reads each path once on each pod, one at a time, so that a run begins with a full cache. Gives up at a failure. */
  async warm(): Promise<void> {
    const products = Array.from({ length: HOT_PRODUCTS * this.apis.length }, (_, pair) => 2 * pair + 1);
    for (const n of [...products, ...this.apis.map((_, pair) => 2 * pair)]) {
      if ((await this.request(n)).error) return;
    }
  }

  /**
   * Sends at a fixed rate, whether or not earlier requests were answered, as independent users do. Resolves when
   * `total` are sent or `signal` aborts, and every one sent has its outcome.
   */
  async run(total: number, signal: AbortSignal, onOutcome: (outcome: Outcome) => void): Promise<void> {
    const began = performance.now();
    const pending = new Set<Promise<unknown>>();
    for (let n = 0; n < total && !signal.aborted; n++) {
      const earlyMs = began + (n * 1000) / REQUESTS_PER_SECOND - performance.now();
      if (earlyMs > 0) await delay(earlyMs);
      const request = this.request(n).then(onOutcome);
      pending.add(request);
      void request.then(() => pending.delete(request));
    }
    await Promise.all(pending);
  }

  close(): void {
    this.agent.destroy();
  }

  private request(n: number): Promise<Outcome> {
    const pair = Math.floor(n / 2);
    const { url } = this.apis[pair % this.apis.length];
    const path = n % 2 === 0 ? `bestsellers/${HOT_CATEGORY}` : `products/${1 + (pair % HOT_PRODUCTS)}`;
    const began = performance.now();
    return new Promise((resolve) => {
      const end = (error?: string): void => resolve({ latencyMs: performance.now() - began, error });
      const options = { agent: this.agent, signal: AbortSignal.timeout(TIMEOUT_MS) };
      get(`${url}/compare/${this.strategy}/${path}`, options, (response) => {
        text(response).then(
          () => end(response.statusCode === 200 ? undefined : `HTTP ${response.statusCode}`),
          (error: Error) => end(error.message),
        );
      }).on('error', (error) => end(error.message));
    });
  }
}
