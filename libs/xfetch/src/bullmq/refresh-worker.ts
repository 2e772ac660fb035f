import { type ConnectionOptions, type Job, Worker } from 'bullmq';
import type { RefreshJob } from '../core/call.js';
import { describe, type Events } from '../core/events.js';
import { type Client, reasonOf, type Server } from '../redis/connection.js';
import { retryDelayMs } from '../redis/line.js';
import { fromJob } from './job-format.js';
import { XFETCH_QUEUE } from './queue-connection.js';

const REST_MS = 1000;

export interface WorkerSettings {
  readonly server: Server;
  readonly prefix: string;
  readonly concurrency: number;
  readonly events: Events;
  readonly run: (job: RefreshJob) => Promise<void>;
}

/** Takes refresh jobs from BullMQ. A job never fails: whatever it left undone, the pod that asked takes over. */
export class RefreshWorker {
  isTaking = true;
  private readonly client: Client;
  private readonly worker: Worker;
  private readonly running = new Set<Promise<void>>();
  private resting: NodeJS.Timeout | undefined;

  constructor(private readonly settings: WorkerSettings) {
    const { server, prefix, concurrency } = settings;
    // The socket's timeout is longer than BullMQ's wait for a job, and ends the wait for a frozen server.
    const patient = { maxRetriesPerRequest: null, enableOfflineQueue: true, commandTimeout: undefined };
    this.client = server.createClient({ ...patient, socketTimeout: 8000, lazyConnect: server.isCluster }, retryDelayMs);
    this.client.on('error', () => undefined);
    this.worker = new Worker(XFETCH_QUEUE, (job) => this.process(job), {
      connection: this.client as ConnectionOptions,
      prefix,
      concurrency,
      // A killed worker's job blocks its key's id until it is found to have stalled.
      lockDuration: 5000,
      stalledInterval: 2000,
      runRetryDelay: 500,
      removeOnComplete: { count: 0 },
      removeOnFail: { count: 0 },
      skipVersionCheck: true,
      skipWaitingForReady: true,
    });
    this.worker.on('error', (error) => this.rest(error));
  }

  /** Takes no more jobs, and waits for those that are running. */
  async drain(): Promise<void> {
    this.isTaking = false;
    await this.worker.pause(true);
    while (this.running.size > 0) await Promise.all(this.running);
  }

  /** By force, as a graceful close waits for ever on a frozen server or a hung job. */
  async close(): Promise<void> {
    this.isTaking = false;
    clearTimeout(this.resting);
    const closed = this.worker.close(true);
    this.client.disconnect();
    await closed;
  }

  private async process(job: Job): Promise<void> {
    const { events, run } = this.settings;
    const refresh = fromJob(job);
    if (!refresh) return events.notice('warn', 'job format', 'Skipped a job that is damaged or from a newer release');
    if (!this.isTaking) return;
    const running = run(refresh).catch((error: unknown) => {
      events.notice('error', 'job', `A refresh job broke with ${describe(error)}`);
    });
    this.running.add(running);
    await running;
    this.running.delete(running);
  }

  /** BullMQ tries again at once when Redis refuses a command, as a full one does. */
  private rest(error: Error): void {
    if (error.name !== 'ReplyError' || this.resting || !this.isTaking) return;
    this.settings.events.notice('warn', 'worker', `Redis refused the worker: ${reasonOf(error)}`);
    void this.worker.pause(true);
    this.resting = setTimeout(() => {
      this.resting = undefined;
      if (this.isTaking) void this.worker.resume();
    }, REST_MS);
  }
}
