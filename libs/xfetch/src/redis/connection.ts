import { Cluster, type ClusterNode, type ClusterOptions, Redis, type RedisOptions } from 'ioredis';
import { mended } from './ioredis-mends.js';

export type Client = Redis | Cluster;

/** A URL, ioredis options (which may start from a `url`), or the nodes and options of a Cluster. */
export type RedisTarget = string | (RedisOptions & { url?: string }) | (ClusterOptions & { cluster: ClusterNode[] });

/** What the library relies on, whatever the user's options say. */
const FIXED = {
  lazyConnect: true,
  keyPrefix: '',
  stringNumbers: false,
  enableAutoPipelining: false,
  // A frozen server never answers a polite goodbye.
  disconnectTimeout: 100,
} satisfies RedisOptions;

/** One Redis deployment, and the way to make clients for it. Nothing connects until a client is told to. */
export class Server {
  /** Applied by the library itself, as ioredis cannot prefix keys inside scripts, channels or queues. */
  readonly keyPrefix: string;
  readonly db: number;
  readonly isCluster: boolean;
  private readonly options: RedisOptions = {};
  private readonly cluster: { seeds: ClusterNode[]; options: ClusterOptions } | undefined;
  private lastNodes: ClusterNode[] = [];

  constructor(target: RedisTarget) {
    const given = typeof target === 'string' ? { url: target } : target;
    if ('cluster' in given) {
      const { cluster: seeds, ...options } = given;
      this.cluster = { seeds, options };
      this.options = options.redisOptions ?? {};
    } else {
      const { url, ...options } = given;
      this.options = { ...(url === undefined ? {} : new Redis(url, { lazyConnect: true }).options), ...options };
    }
    if (this.options.sentinels && !(this.options.sentinels.length > 0 && this.options.name)) {
      throw new TypeError('Redis Sentinel options need one or more sentinels, and the name of the master in `name`');
    }
    this.keyPrefix = given.keyPrefix ?? this.options.keyPrefix ?? '';
    this.isCluster = this.cluster !== undefined;
    this.db = Number(this.options.db ?? 0);
  }

  /** `retryMs` spaces out ioredis's own reconnections. Without it a client connects once, and its owner replaces it. */
  createClient(overrides: RedisOptions, retryMs?: (attempt: number) => number): Client {
    const retry = retryMs ?? ((): null => null);
    const options = { ...this.options, ...FIXED, ...overrides };
    if (!this.cluster) {
      const sentinel = { role: 'master', failoverDetector: true, sentinelRetryStrategy: retry } as const;
      return mended(new Redis({ sentinelCommandTimeout: 1000, ...options, ...sentinel, retryStrategy: retry }));
    }
    const { enableOfflineQueue = true, ...redisOptions } = options;
    const client = new Cluster([...this.cluster.seeds, ...this.lastNodes], {
      ...this.cluster.options,
      ...FIXED,
      scaleReads: 'master',
      enableOfflineQueue,
      clusterRetryStrategy: retry,
      redisOptions,
    });
    // The seeds may all be gone by the time that the next client is needed.
    client.on('ready', () => {
      this.lastNodes = client.nodes().map(({ options: { host, port } }) => ({ host, port }));
    });
    return mended(client);
  }
}

/** The servers behind a client that take writes. */
export function mastersOf(client: Client): Redis[] {
  return client instanceof Cluster ? client.nodes('master') : [client];
}

/** Redis quotes the arguments of a command that it does not know, and they may hold values or a password. */
export function reasonOf(error: unknown): string {
  const { message, code, lastNodeError } = error as { message?: string; code?: string; lastNodeError?: unknown };
  if (lastNodeError) return reasonOf(lastNodeError);
  return (message || code || 'no reason given')
    .split(/, with args| script: /)[0]
    .slice(0, 200)
    .replace(/\.$/, '');
}
