// Reads rows from Redis, singly or as a batch, and counts the calls of the loader.
import assert from 'node:assert/strict';
import { type Setup, TTL_MS } from '../subjects/subject.js';
import { type Row, row } from '../values.js';

interface Reader {
  one(key: string): Promise<unknown>;
  many(keys: string[]): Promise<unknown[]>;
}

let reader: Reader;
let loaderCalls = 0;

async function load(keys: string[]): Promise<Row[]> {
  loaderCalls++;
  return keys.map((key) => row(Number(key)));
}
const loadOne = async (key: string): Promise<Row> => (await load([key]))[0];

const READERS = {
  async xfetch({ redisUrl, namespace }: Setup): Promise<Reader> {
    const { boot } = await import('../subjects/xfetch.js');
    const { cache } = await boot(class Empty {}, { redis: redisUrl, namespace, l1: false, worker: false });
    const loadMany = async (keys: string[]): Promise<Map<string, Row>> =>
      new Map((await load(keys)).map((found) => [String(found.id), found]));
    return {
      one: (key) => cache.getOrCompute(key, () => loadOne(key), { ttl: TTL_MS }),
      many: (keys) => cache.getOrComputeMany(keys, loadMany, { ttl: TTL_MS }),
    };
  },
  async 'layered-loader'(setup: Setup): Promise<Reader> {
    const [{ Loader }, { layeredRedis }] = await Promise.all([
      import('layered-loader'),
      import('../subjects/peers/layered-loader.js'),
    ]);
    const loader = new Loader<Row>({
      asyncCache: layeredRedis<Row>(setup),
      dataSourceGetOneFn: loadOne,
      dataSourceGetManyFn: load,
      cacheKeyFromValueResolver: ({ id }) => String(id),
    });
    return { one: (key) => loader.get(key), many: (keys) => loader.getMany(keys) };
  },
};

export type ReaderName = keyof typeof READERS;

export async function open(name: ReaderName, setup: Setup): Promise<void> {
  reader = await READERS[name](setup);
}

/** Reads `count` keys from `firstId` on. Gives the number of loader calls. */
export async function read(firstId: number, count: number): Promise<number> {
  const before = loaderCalls;
  const ids = Array.from({ length: count }, (_, index) => firstId + index);
  const values = count === 1 ? [await reader.one(String(firstId))] : await reader.many(ids.map(String));
  assert.deepEqual(values, ids.map(row));
  return loaderCalls - before;
}
