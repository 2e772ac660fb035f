import { randomUUID } from 'node:crypto';
import { jest } from '@jest/globals';
import { Injectable, type ModuleMetadata } from '@nestjs/common';
import { Redis } from 'ioredis';
import { type CachedOptions, XFetchCached, type XFetchOptions } from 'nestjs-xfetch';
import { type RedisServer, startRedis } from '../../scripts/servers/index.js';
import { type App, closeApps, freshNamespace, startApp } from '../support/app.js';
import { gate, until } from '../support/waiting.js';

/** Allowances that keep a loaded machine from looking like an outage. */
const PATIENT = { redisTimeout: '10s', l1: { maxStaleness: '30s' } };

/** Expires at once and is then served stale, so the next read refreshes it with no race against the clock. */
export const REFRESHED_ON_NEXT_READ = { ttl: 1, beta: 0, staleWhileRevalidate: '1m' };

export type Load = (...args: any[]) => unknown;

/** A provider whose one cached method, `Subject.read`, calls `load`. */
export function subjectOf(options: CachedOptions, load: Load) {
  @Injectable()
  class Subject {
    @XFetchCached(options)
    async read(...args: any[]): Promise<any> {
      return load(...args);
    }
  }
  return Subject;
}

/** Makes the next call of `load` hang until the test ends it. */
export function pauseNext(load: jest.Mock<Load>) {
  const [begun, result] = [gate(), gate<unknown>()];
  load.mockImplementationOnce(() => {
    begun.open();
    return result.opened;
  });
  return { begun: begun.opened, finish: result.open, fail: result.fail };
}

/** A loader that gives 1, 2, 3 and so on. */
export function counting() {
  let calls = 0;
  return jest.fn<Load>(async () => ++calls);
}

/** Gives a suite its own Redis, and each test its own namespace. All apps that a test starts are pods of one fleet. */
export function useFleet() {
  let server: RedisServer;
  let client: Redis;
  let namespace: string;
  beforeAll(async () => {
    server = await startRedis();
    client = new Redis(server.url);
  });
  beforeEach(() => {
    namespace = freshNamespace();
  });
  afterEach(closeApps);
  afterAll(async () => {
    client.disconnect();
    await server.stop();
  });

  const options = () => ({ ...PATIENT, redis: server.url, namespace, worker: false });

  async function start(own: XFetchOptions = {}, metadata: ModuleMetadata = {}) {
    const app = await startApp({ ...options(), ...own }, metadata);
    if (own.redis !== false) await until(() => app.cache.health().channel === 'up');
    return app;
  }

  /** Two API pods over one cached method, and a worker pod if `own.worker` is set. */
  async function deploy(entry: CachedOptions, answer: Load = counting(), own: XFetchOptions = {}) {
    const load = jest.fn<Load>(answer);
    const Subject = subjectOf(entry, load);
    const pod = async (worker = false) => {
      const app = await start({ ...own, worker }, { providers: [Subject] });
      const subject = app.get(Subject);
      if (own.worker) await until(() => app.cache.health().workers === 'alive');
      return {
        ...app,
        subject,
        read: (...args: unknown[]) => subject.read(...args),
        inspect: (...args: unknown[]) => app.cache.inspectCall(subject, 'read', ...args),
        /** Waits until the entry is past its TTL. */
        expiry: (...args: unknown[]) =>
          until(async () => ((await app.cache.inspectCall(subject, 'read', ...args)).expiresInMs ?? -1) < 0),
      };
    };
    const worker = own.worker ? await pod(true) : undefined;
    return { worker: worker!, a: await pod(), b: await pod(), pod, load };
  }

  /** Waits until `app` has heard all that was published before, as messages arrive in order. */
  async function caughtUp(app: App, sender: App) {
    const key = randomUUID();
    await app.cache.getOrCompute(key, () => 'probe', { context: false });
    await sender.cache.invalidate(key);
    await until(async () => !(await app.cache.get(key, { context: false })));
  }

  /** The requests that Redis got during `work` and that mention `text`, each with the commands that its script ran. */
  async function requestsDuring(text: string, work: () => Promise<unknown>) {
    const monitor = await client.monitor();
    const [end, ended] = [randomUUID(), gate()];
    const requests: { line: string; commands: number }[] = [];
    monitor.on('monitor', (_time, args: string[], source: string) => {
      if (args[1] === end) ended.open();
      else if (source !== 'lua') requests.push({ line: args.join(' '), commands: 1 });
      else if (requests.length > 0) requests.at(-1)!.commands++;
    });
    try {
      await work();
      await client.echo(end);
      await ended.opened;
    } finally {
      monitor.disconnect();
    }
    return requests.filter(({ line }) => line.includes(text));
  }

  return {
    options,
    start,
    deploy,
    caughtUp,
    requestsDuring,
    server: () => server,
    client: () => client,
    keys: () => client.keys(`*${namespace}*`),
  };
}
