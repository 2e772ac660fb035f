import { type Call, KEYS, type KeyName, type KeyShape, tenant } from '../keys.js';

export const TTL_MS = 600_000;
export const CAPACITY = 100_000;

export interface Setup {
  /** 'memory' serves hits from the process, 'redis' only from Redis. */
  tier: 'memory' | 'redis';
  redisUrl: string;
  /** Unique to the process, as processes share one Redis. */
  namespace: string;
  /** Whether many calls will be in flight. Automatic pipelining slows a lone call down. */
  concurrent?: boolean;
  /** Whether the tenant is part of each key. */
  context?: boolean;
}

export interface Method {
  name: string;
  key: KeyName;
  tags?: boolean;
  load: Call;
}

export interface Cache {
  /** The cached form of each method, in the order given. */
  calls: Call[];
  /** Reads that went to Redis, for a cache that has both tiers. */
  redisHits?: () => number;
}

export interface Subject {
  /** What a hit in memory returns. Checked before it is timed. */
  hit: 'copy' | 'shared';
  tags: boolean;
  /** Whether class instances must come back as such. */
  faithful?: boolean;
  open(setup: Setup, methods: Method[]): Promise<Cache>;
}

/** Builds a method's string keys. In memory each method has a cache to itself, so its name is left out. */
export function keyBuilder(setup: Setup, method: Method, prefixed = setup.tier === 'redis'): KeyShape['toKey'] {
  const { toKey }: KeyShape = KEYS[method.key];
  const prefix = `${setup.tier === 'redis' ? setup.namespace : ''}${method.name}:`;
  const named: KeyShape['toKey'] = prefixed ? (a, b, c) => prefix + toKey(a, b, c) : toKey;
  return setup.context ? (a, b, c) => `${named(a, b, c)}:${tenant.getStore()}` : named;
}

export function tagsOf(method: Method, ...args: unknown[]): string[] {
  const { idOf }: KeyShape = KEYS[method.key];
  return ['products', `product:${idOf(...args)}`];
}
