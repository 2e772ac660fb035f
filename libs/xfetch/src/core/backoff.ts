import { LRUCache } from 'lru-cache';
import type { Clock } from './clock.js';
import type { Entry } from './entry.js';

const FIRST_DELAY_MS = 100;
const LONGEST_DELAY_MS = 30_000;
const MOST_KEYS = 10_000;

type Version = Pick<Entry, 'key' | 'version'>;

/** Spaces out the attempts to replace an entry while they fail. A new version starts afresh. */
export class Backoff {
  private readonly keys = new LRUCache<string, { version: number; failures: number; retryAt: number }>({
    // Unlike `max`, this allocates nothing until a key fails.
    maxSize: MOST_KEYS,
    sizeCalculation: () => 1,
  });

  constructor(private readonly clock: Clock) {}

  failed({ key, version }: Version): void {
    const last = this.keys.get(key);
    const failures = last?.version === version ? last.failures + 1 : 1;
    const delayMs = Math.min(FIRST_DELAY_MS * 2 ** (failures - 1), LONGEST_DELAY_MS);
    this.keys.set(key, { version, failures, retryAt: this.clock.now() + delayMs * (1 + this.clock.random() / 2) });
  }

  isWaiting({ key, version }: Version): boolean {
    const last = this.keys.peek(key);
    return last?.version === version && this.clock.now() < last.retryAt;
  }
}
