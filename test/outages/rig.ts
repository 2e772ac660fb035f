import { setTimeout as sleep } from 'node:timers/promises';
import { Redis, type RedisOptions as ClientOptions } from 'ioredis';
import type { XFetchOptions } from 'nestjs-xfetch';
import { type RedisOptions, startRedis } from '../../scripts/servers/index.js';
import { type App, closeApps, startApp } from '../support/app.js';
import { killPods } from '../support/pod.js';
import { until } from '../support/waiting.js';

/** Long enough that a loaded machine is never taken for an outage. Tests of silence set their own. */
export const PATIENT = '10s';
export const NAMESPACE = 'shop';
export const PREFIX = `xf:${NAMESPACE}:`;

const owned: { stop(): unknown }[] = [];

export function own<T extends { stop(): unknown }>(resource: T) {
  owned.push(resource);
  return resource;
}

/** For `afterEach`. */
export async function cleanUp() {
  await Promise.all([closeApps(), killPods()]);
  await Promise.all(owned.splice(0).map(async (resource) => resource.stop()));
}

/** A server, and `ask` to run one command on a connection that outlives no fault. */
export async function server(options: RedisOptions = {}, clientOptions: ClientOptions = {}) {
  const redis = own(await startRedis(options));
  return { ...redis, ask: asker(redis.port, clientOptions) };
}

export type Server = Awaited<ReturnType<typeof server>>;

export function asker(port: number, options: ClientOptions = {}) {
  return async (command: string, ...args: (string | number | Buffer)[]): Promise<any> => {
    const client = new Redis({
      host: '127.0.0.1',
      port,
      retryStrategy: () => null,
      protocol: 2,
      disconnectTimeout: 0,
      ...options,
    });
    client.on('error', () => {});
    try {
      return await client.call(command, ...args);
    } finally {
      client.disconnect();
    }
  };
}

export function settings(redis: XFetchOptions['redis'], options: XFetchOptions = {}) {
  return { redis, namespace: NAMESPACE, worker: false, redisTimeout: PATIENT, ...options };
}

/** An app in this process that is connected and subscribed. */
export async function connected(redis: XFetchOptions['redis'], options: XFetchOptions = {}, providers: any[] = []) {
  const app = await startApp(settings(redis, { defaults: { ttl: '10m', beta: 0 }, ...options }), { providers });
  await up(app);
  return app;
}

export function up(...apps: App[]) {
  return until(
    () => apps.every(({ cache }) => cache.health().redis === 'up' && cache.health().channel === 'up'),
    40_000,
  );
}

export function down(...apps: App[]) {
  return until(() => apps.every(({ cache }) => cache.health().redis === 'down'));
}

export function logged(app: App, pattern: RegExp) {
  return app.logs.filter(({ message }) => pattern.test(message));
}

/** Whether `work` ends before the event loop turns, and so with no wait for a socket or a timer. */
export async function atOnce(work: () => Promise<unknown>) {
  let turned = false;
  const turn = setImmediate(() => (turned = true));
  await work();
  clearImmediate(turn);
  return !turned;
}

/** How long `work` took, counted in short timers. A loaded machine delays them as it does the library's. */
export async function timerMs(work: () => Promise<unknown>, stepMs = 50) {
  let ended = false;
  const running = work().finally(() => (ended = true));
  let elapsedMs = 0;
  for (await sleep(stepMs); !ended; await sleep(stepMs)) elapsedMs += stepMs;
  await running;
  return elapsedMs;
}

export const range = (count: number, label = 'key') => Array.from({ length: count }, (_, i) => `${label}${i}`);
