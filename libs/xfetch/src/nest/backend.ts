import type { Queue } from 'bullmq';
import type { QueueConnection } from '../bullmq/queue-connection.js';
import { RefreshQueue } from '../bullmq/refresh-queue.js';
import { RefreshWorker } from '../bullmq/refresh-worker.js';
import { escapePart } from '../codec/cache-key.js';
import type { RefreshJob } from '../core/call.js';
import { systemClock, waitAtMost } from '../core/clock.js';
import type { Events } from '../core/events.js';
import { inCleanContext } from '../core/scope.js';
import type { Server } from '../redis/connection.js';
import { RedisStore } from '../redis/redis-store.js';
import type { Health } from '../telemetry/telemetry.js';
import type { ModuleSettings } from './module-settings.js';

/** All that a cache has when it has Redis: the store, the queue and perhaps a worker. */
export class Backend {
  readonly store: RedisStore;
  readonly queue: RefreshQueue;
  private worker: RefreshWorker | undefined;
  private readonly isUp = (): boolean => this.store.session.state === 'up';

  constructor(
    server: Server,
    private readonly settings: ModuleSettings,
    private readonly connection: QueueConnection,
    bullQueue: Queue,
    private readonly events: Events,
  ) {
    const { namespace, maxWaiting } = settings;
    this.store = new RedisStore({
      server,
      events,
      prefix: `${server.keyPrefix}xf:${escapePart(namespace)}:`,
      timeoutMs: settings.redisTimeoutMs,
      maxStalenessMs: settings.l1.maxStalenessMs,
      holdsJobs: settings.queueRedis === server,
      isWorker: () => this.worker?.isAvailable ?? false,
    });
    const { session } = this.store;
    this.queue = new RefreshQueue(bullQueue, connection, {
      events,
      namespace,
      maxWaiting,
      isApart: settings.queueRedis !== server,
      isUseful: this.isUp,
      hasWorkers: () => session.workersAlive,
    });
  }

  async start(): Promise<void> {
    const queueReady = inCleanContext(() => this.queue.start());
    await Promise.all([this.store.session.start(), waitAtMost(systemClock, this.settings.redisTimeoutMs, queueReady)]);
  }

  async startWorker(run: (job: RefreshJob) => Promise<void>): Promise<void> {
    const { server, prefix } = this.connection;
    const { concurrency } = this.settings;
    const settings = { server: server!, prefix, concurrency, run, events: this.events, isUseful: this.isUp };
    this.worker = inCleanContext(() => new RefreshWorker(settings));
    await this.store.session.beat();
  }

  async drain(): Promise<void> {
    await this.worker?.drain();
  }

  async close(): Promise<void> {
    await Promise.all([this.store.close(), this.worker && waitAtMost(systemClock, 1000, this.worker.close())]);
    this.queue.close();
  }

  health(): Health {
    const { channel, workersAlive, invalidations } = this.store.session;
    const isUp = this.isUp();
    const workers = workersAlive ? 'alive' : 'none';
    return {
      status: isUp && channel.isUp && workersAlive ? 'up' : 'degraded',
      redis: isUp ? 'up' : 'down',
      channel: channel.isUp ? 'up' : 'down',
      workers: isUp ? workers : 'unknown',
      heldInvalidations: invalidations.held.size,
    };
  }
}
