import { Redis } from 'ioredis';
import type { Counters, XFetchOptions } from 'nestjs-xfetch';
import { type RedisOptions, type RedisServer, startRedis } from '../../scripts/servers/index.js';
import { type Pod, startPod } from '../support/pod.js';
import { until } from '../support/waiting.js';

const program = new URL('./shop.pod.ts', import.meta.url);

export type Server = RedisServer & { client: Redis };

/** The servers and pods of one test. Nothing is shared, so tests that mostly wait can run side by side. */
export class Scene {
  redis!: Server;
  private readonly endings: (() => unknown)[] = [];

  async server(options?: RedisOptions): Promise<Server> {
    const server = await startRedis(options);
    const client = new Redis(server.url, { maxRetriesPerRequest: null, lazyConnect: true }).on('error', () => {});
    this.atEnd(() => server.stop());
    this.atEnd(() => client.disconnect());
    return { ...server, client };
  }

  async pod(options: XFetchOptions = {}, env: Record<string, string> = {}) {
    const pod = await startPod(program, { redis: this.redis.url, namespace: 'shop', ...options }, { env });
    this.atEnd(pod.kill);
    return pod;
  }

  api(options?: XFetchOptions) {
    return this.pod({ worker: false, ...options });
  }

  /** An API pod and a worker pod. */
  pair(options?: XFetchOptions) {
    return Promise.all([this.api(options), this.pod(options)]);
  }

  atEnd(ending: () => unknown) {
    this.endings.unshift(ending);
  }

  async end() {
    for (const ending of this.endings) await ending();
  }
}

/** Makes a test's body. */
export function inScene(body: (scene: Scene) => Promise<void>) {
  return async () => {
    const scene = new Scene();
    try {
      scene.redis = await scene.server();
      await body(scene);
    } finally {
      await scene.end();
    }
  };
}

export async function count(pod: Pod, counter: keyof Counters) {
  return Object.values<Counters>(await pod.run('stats')).reduce((sum, stats) => sum + stats[counter], 0);
}

/** Waits until the reads of `api` get a value that `maker` has yet to begin. */
export async function nextValue(api: Pod, maker: Pod) {
  const [makerPid, { length: begun }] = await Promise.all([maker.run('pid'), maker.run('calls')]);
  const isNext = ({ pid, serial }: any) => pid === makerPid && serial > begun;
  return until(async () => (await api.run('seen')).values.find(isNext), 30_000);
}

/** Has `api` ask for a refresh of each input that it will not take over. */
export async function askForRefreshes(api: Pod, inputs: unknown[]) {
  await api.run('callAll', 'patient', inputs);
  await api.run('skipAhead', 360_000);
  // Until the next heartbeat, the pod would read Redis, whose clock has not moved.
  await until(async () => (await api.run('look', 'patient', inputs[0])).tier === 'l1');
  await api.run('callAll', 'patient', inputs);
}

export function linesOf(pod: Pod, text: string) {
  return pod
    .output()
    .split('\n')
    .filter((line) => line.includes(text));
}
