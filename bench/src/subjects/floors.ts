// What no cache can beat: the bare look-up that each tier is made of.
import { createRequire } from 'node:module';
import { keyBuilder, type Subject } from './subject.js';

export const awaitedMap: Subject = {
  hit: 'shared',
  tags: false,
  async open(setup, methods) {
    const calls = methods.map((method) => {
      const values = new Map<unknown, unknown>();
      const toKey = method.key === 'integer' && !setup.context ? undefined : keyBuilder(setup, method);
      return async (a: unknown, b: unknown, c: unknown): Promise<unknown> => {
        const key = toKey ? toKey(a, b, c) : a;
        return values.get(key) ?? values.set(key, await method.load(a, b, c)).get(key);
      };
    });
    return { calls };
  },
};

/** Gives the stored text unparsed, through the same ioredis as the library. */
export const rawGet: Subject = {
  hit: 'copy',
  tags: false,
  async open(setup, methods) {
    const { Redis } = createRequire(new URL('../../../', import.meta.url))('ioredis') as typeof import('ioredis');
    const redis = new Redis(setup.redisUrl, { enableAutoPipelining: setup.concurrent });
    const calls = methods.map((method) => {
      const toKey = keyBuilder(setup, method);
      return async (a: unknown, b: unknown, c: unknown): Promise<unknown> => {
        const stored = await redis.get(toKey(a, b, c));
        if (stored !== null) return stored;
        const text = JSON.stringify(await method.load(a, b, c));
        await redis.set(toKey(a, b, c), text);
        return text;
      };
    });
    return { calls };
  },
};
