import { randomBytes } from 'node:crypto';
import { EventEmitter } from 'node:events';
import { freePort } from '../../servers/index.js';
import type { ListStored } from '../pods/messages.js';
import { type DemoDatabase, openDatabase } from './database.js';
import { Pod, type PodListeners } from './pod.js';
import { type DemoRedis, openRedis } from './redis.js';
import type { Teardown } from './teardown.js';

export interface Stack {
  database: DemoDatabase;
  redis: DemoRedis;
  apis: { url: string; metricsUrl: string }[];
  /** Absent without Redis. */
  worker?: Worker;
  events: EventEmitter<{ stored: [ListStored] }>;
}

export interface Worker {
  readonly metricsUrl: string;
  readonly running: boolean;
  setRunning(running: boolean): Promise<void>;
}

/** Starts Redis, Postgres, two API pods and a worker pod; without Redis, one API pod alone. */
export async function startStack(teardown: Teardown, log: (line: string) => void): Promise<Stack> {
  const name = `xfetch_demo_${randomBytes(6).toString('hex')}`;
  const events: Stack['events'] = new EventEmitter();
  const listeners: PodListeners = { onLog: log, onStored: (event) => events.emit('stored', event) };

  log('Starting Redis and Postgres, and generating the catalogue...');
  const redis = await openRedis(name, teardown, log);
  const database = await openDatabase(name, teardown, listeners);
  log(`Redis: ${REDIS_KINDS[redis.kind]}\nPostgres: ${DATABASE_KINDS[database.kind]}`);

  const env = { REDIS_URL: redis.url, DATABASE_URL: database.url, CACHE_NAMESPACE: name };
  const shared = redis.kind !== 'embedded';
  log(shared ? 'Starting a worker pod and two API pods...' : 'Starting one API pod...');
  const worker = shared ? await startWorker(env, teardown, listeners) : undefined;
  const apis: Stack['apis'] = [];
  while (apis.length < (shared ? 2 : 1)) {
    const [port, metricsPort] = [await freePort(), await freePort()];
    const pod = await Pod.start('api', { ...env, PORT: `${port}`, METRICS_PORT: `${metricsPort}` }, listeners);
    teardown.add(() => pod.stop());
    apis.push({ url: `http://127.0.0.1:${port}`, metricsUrl: metricsUrl(metricsPort) });
  }
  // Pods stop at once on a Redis that answers.
  if (redis.kind === 'own') teardown.add(() => redis.server.thaw());
  return { database, redis, apis, worker, events };
}

const REDIS_KINDS = {
  own: 'started for this run',
  given: 'from REDIS_URL, under a namespace of its own',
  embedded: 'none. Running embedded (redis: false), with one pod and no worker',
};

const DATABASE_KINDS = {
  own: 'started for this run',
  given: 'from DATABASE_URL, in a schema of its own',
  embedded: 'none. Running embedded (PGlite), one query at a time, which exaggerates a stampede',
};

const metricsUrl = (port: number): string => `http://127.0.0.1:${port}/metrics`;

async function startWorker(env: Record<string, string>, teardown: Teardown, listeners: PodListeners): Promise<Worker> {
  const port = await freePort();
  const start = (): Promise<Pod> => Pod.start('worker', { ...env, METRICS_PORT: `${port}` }, listeners);
  let pod = await start();
  // Changes run in turn, so that two quick requests cannot start two workers.
  let last = Promise.resolve();
  const setRunning = (running: boolean): Promise<void> => {
    const change = async (): Promise<void> => {
      if (!running) await pod.stop();
      else if (!pod.running) pod = await start();
    };
    return (last = last.then(change, change));
  };
  teardown.add(() => setRunning(false));
  return {
    metricsUrl: metricsUrl(port),
    get running() {
      return pod.running;
    },
    setRunning,
  };
}
