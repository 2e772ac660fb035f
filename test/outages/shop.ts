import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { XFetchCached, type XFetchOptions } from 'nestjs-xfetch';
import { until } from '../support/waiting.js';
import { connected, logged, range } from './rig.js';

@Injectable()
export class Shop {
  prices = new Map<string, number>();
  loads = 0;
  ticks = 0;

  @XFetchCached({ tags: (_: number, id: string) => [`product:${id}`] })
  async price(id: string) {
    this.loads++;
    await sleep(20);
    return this.prices.get(id) ?? 1;
  }

  @XFetchCached({})
  async total(ids: string[]) {
    return (await Promise.all(ids.map((id) => this.price(id)))).reduce((sum, price) => sum + price);
  }

  @XFetchCached('1s', 1)
  async ticker(_id: number) {
    return ++this.ticks;
  }
}

/** Uses every feature that reaches Redis, from an API pod and a worker pod, and expects no trouble. */
export async function exercise(redis: XFetchOptions['redis']) {
  const worker = await connected(redis, { worker: true }, [Shop]);
  const api = await connected(redis, {}, [Shop]);
  const [a, b] = [api.get(Shop), worker.get(Shop)];
  b.prices = a.prices;
  const ids = range(40);

  await Promise.all([a, b].flatMap((shop) => ids.map((id) => shop.price(id))));
  expect(a.loads + b.loads).toBe(40);
  expect([await a.total(ids), await b.total(ids)]).toEqual([40, 40]);

  a.prices.set('key1', 2);
  expect(await api.cache.invalidateTags('product:key1')).toBe(true);
  expect(await a.total(ids)).toBe(41);
  await until(async () => (await b.total(ids)) === 41);
  a.prices.set('key2', 2);
  expect(await api.cache.invalidateCall(a, 'price', 'key2')).toBe(true);
  expect(await a.total(ids)).toBe(42);
  await until(async () => (await b.total(ids)) === 42);
  expect(a.loads + b.loads).toBe(42);

  const asked: string[][] = [];
  const loadMany = async (keys: string[]) => (asked.push(keys), new Map(keys.map((key) => [key, key])));
  expect(await api.cache.getOrComputeMany(ids, loadMany)).toEqual(ids);
  expect(await worker.cache.getOrComputeMany(ids, loadMany)).toEqual(ids);
  expect(asked.map((keys) => keys.length)).toEqual([40]);

  const large = 'é'.repeat(500_000);
  expect(await api.cache.set('large', large, { tags: ['large'] })).toBe(true);
  expect((await worker.cache.get('large'))?.value === large).toBe(true);

  await until(async () => (await a.ticker(1), worker.count('workerRefreshes') > 0));

  expect(await worker.cache.clear()).toBe(true);
  expect(await Promise.all(ids.map((id) => worker.cache.get(id)))).toEqual(ids.map(() => undefined));
  for (const id of ids) await until(async () => !(await api.cache.get(id)));
  expect(api.logs.filter(({ level }) => level === 'error')).toEqual([]);
  expect(logged(api, /unavailable|subscription|slot/i)).toEqual([]);
  expect(api.cache.health().status).toBe('up');
  return { api, worker };
}
