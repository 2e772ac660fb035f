// docs/benchmarks.md says why each peer's settings are its fastest fair ones.
import { Redis } from 'ioredis';
import type { Call } from '../../keys.js';
import { keyBuilder, type Method, type Setup, type Subject } from '../subject.js';

export type Hit = Subject['hit'];

export function peer(hit: Hit, tags: boolean, define: (setup: Setup, method: Method) => Call | Promise<Call>): Subject {
  return {
    hit,
    tags,
    open: async (setup, methods) => ({
      calls: await Promise.all(methods.map(async (method) => define(setup, method))),
    }),
  };
}

export function ioredis(setup: Setup): Redis {
  return new Redis(setup.redisUrl, { enableAutoPipelining: setup.concurrent });
}

/** Fits a method to a cache that passes one parameter to its key function and its loader. */
export function withOneParameter(
  setup: Setup,
  method: Method,
  define: (toKey: (parameter: unknown) => string, load: Call) => Call,
): Call {
  const toKey = keyBuilder(setup, method);
  if (method.key !== 'arguments') return define(toKey, method.load);
  const call = define(
    (args) => toKey(...(args as unknown[])),
    (args) => method.load(...(args as unknown[])),
  );
  return (...args) => call(args);
}
