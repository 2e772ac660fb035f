import { AsyncLocalStorage } from 'node:async_hooks';
import type { BarePod } from '../support/bare-pod.js';

export const ROWS = 3;
/** This row has no tag. It is invalidated by its call. */
export const UNTAGGED = 2;
export const TTL_MS = 3000;
export const STALE_MS = 1000;

const tenant = new AsyncLocalStorage<string>();
export const context = { capture: () => tenant.getStore(), restore: (value: any, run: any) => tenant.run(value, run) };

/** What a load returns: the versions of the rows that it saw. */
export interface Value {
  readonly id: number;
  readonly tenant: string | undefined;
  readonly rows: Record<number, number>;
}

export interface Origin {
  readonly versions: readonly number[];
  /** Resolves or rejects when the schedule says so. */
  pause(): Promise<void>;
  finish(rows: Value['rows'], tenant: string | undefined): Value;
}

export const tagOf = (row: number) => `row:${row}`;

/** One pod's cached methods: plain and late tags, two levels of nesting, contexts and both kinds of staleness. */
export function openShop(pod: BarePod, origin: Origin) {
  const query = async (...ids: number[]) => {
    const rows = Object.fromEntries(ids.map((id) => [id, origin.versions[id]]));
    await origin.pause();
    return origin.finish(rows, tenant.getStore());
  };
  const combine = async (...parts: (() => Promise<Value>)[]) => {
    const rows: Value['rows'] = {};
    for (const part of parts) {
      for (const [id, version] of Object.entries((await part()).rows))
        rows[+id] = Math.min(rows[+id] ?? Infinity, version);
    }
    await origin.pause();
    return origin.finish(rows, tenant.getStore());
  };
  const ttl = TTL_MS;
  const tags = (value: Value) => Object.keys(value.rows).map((row) => tagOf(+row));

  const first = pod.cached('first', { ttl, tags: [tagOf(0)], context: false, staleIfError: STALE_MS }, () => query(0));
  const list = pod.cached('list', { ttl, tags, staleWhileRevalidate: STALE_MS }, () => query(0, 1));
  const bare = pod.cached('bare', { ttl, context: false, readonly: true }, () => query(UNTAGGED));
  const pair = pod.cached('pair', { ttl, timeout: 2500 }, () => combine(first, bare));
  const page = pod.cached('page', { ttl, context: false, staleIfError: STALE_MS }, () => combine(pair, list));
  return Object.entries({ first, list, bare, pair, page }).map(([name, read]) => ({
    name,
    hasContext: name === 'list' || name === 'pair',
    staleMs: name === 'bare' || name === 'pair' ? 0 : STALE_MS,
    read: (as: string) => tenant.run(as, read),
  }));
}
