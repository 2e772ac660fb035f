import type { OnApplicationBootstrap, OnApplicationShutdown, OnModuleDestroy, OnModuleInit } from '@nestjs/common';
import type { DiscoveryService } from '@nestjs/core';
import type { Queue } from 'bullmq';
import type { QueueConnection } from '../bullmq/queue-connection.js';
import { Cache } from '../core/cache.js';
import { systemClock, waitAtMost } from '../core/clock.js';
import { Events } from '../core/events.js';
import { MemoryStore } from '../core/memory-store.js';
import type { Health, Instrumentation } from '../telemetry/telemetry.js';
import { Backend } from './backend.js';
import { refuseUnsafeApp } from './boot-refusals.js';
import { Engine } from './engine.js';
import type { Handle } from './handle.js';
import { runJob } from './job-runner.js';
import type { ModuleSettings } from './module-settings.js';
import { logNotices } from './notice-log.js';
import { Registry } from './registry.js';

// With the 1.5 s that the store gives held invalidations, these keep a shutdown under 10 s.
const DRAIN_MS = 6000;
const RELEASE_MS = 1000;

const WITHOUT_REDIS: Health = { status: 'up', redis: 'off', channel: 'off', workers: 'off', heldInvalidations: 0 };

/** Assembles one app's cache, and starts and stops it. All hooks are here, so their order is the same in any Nest. */
export class Runtime implements OnModuleInit, OnApplicationBootstrap, OnModuleDestroy, OnApplicationShutdown {
  readonly events = new Events();
  readonly engine: Engine;
  readonly registry: Registry;
  readonly backend: Backend | undefined;
  private readonly instrumentation: Instrumentation | undefined;
  private draining: Promise<void> | undefined;

  constructor(
    private readonly settings: ModuleSettings,
    connection: QueueConnection,
    queue: Queue,
    discovery: DiscoveryService,
    private readonly handle: Handle,
  ) {
    const { events } = this;
    logNotices(events);
    this.backend = settings.redis && new Backend(settings.redis, settings, connection, queue, events);
    this.instrumentation = settings.telemetry?.attach({
      events,
      stats: () => this.engine.stats(),
      health: () => this.health(),
    });
    const cache = new Cache({
      events,
      isAnswer,
      clock: systemClock,
      store: this.backend?.store ?? new MemoryStore(systemClock, settings.l1),
      queue: this.backend?.queue,
      tracer: this.instrumentation,
      l1: settings.l1,
      maxValueBytes: settings.maxValueBytes,
      localConcurrency: settings.concurrency,
      transactions: settings.transactions || undefined,
    });
    this.engine = new Engine(cache, settings);
    this.registry = new Registry(this.engine, discovery);
    handle.connect(this.registry);
  }

  async onModuleInit(): Promise<void> {
    const { settings, registry, backend } = this;
    refuseUnsafeApp(registry.wrappers(), settings);
    registry.scan();
    const place = backend ? `Redis, ${settings.isWorker ? 'with' : 'without'} a worker` : 'this process alone';
    this.events.notice('log', 'boot', `Caching in namespace ${JSON.stringify(settings.namespace)} on ${place}`);
    await backend?.start();
    await this.handle.flush();
  }

  /** Not sooner, as a job may need any provider. */
  async onApplicationBootstrap(): Promise<void> {
    if (this.settings.isWorker && !this.draining) await this.backend?.startWorker((job) => runJob(this.registry, job));
  }

  onModuleDestroy(): Promise<void> {
    return this.drain();
  }

  /** Not sooner, as HTTP requests outlive the destroy hooks. */
  async onApplicationShutdown(): Promise<void> {
    const { invalidator, pod } = this.engine.cache;
    await this.drain();
    await waitAtMost(systemClock, RELEASE_MS, Promise.all([invalidator.flush(), pod.leases.releaseAll()]));
    await this.backend?.close();
    this.instrumentation?.detach();
  }

  drain(): Promise<void> {
    const work = (): Promise<unknown> => Promise.all([this.backend?.drain(), this.engine.cache.refresher.drain()]);
    return (this.draining ??= waitAtMost(systemClock, DRAIN_MS, work()));
  }

  health(): Health {
    return this.backend?.health() ?? { ...WITHOUT_REDIS };
  }
}

/** A 4xx `HttpException`, from whichever copy of Nest. */
function isAnswer(error: unknown): boolean {
  const exception = error as { getStatus?: () => number } | undefined;
  const status = typeof exception?.getStatus === 'function' ? exception.getStatus() : 0;
  return status >= 400 && status < 500;
}
