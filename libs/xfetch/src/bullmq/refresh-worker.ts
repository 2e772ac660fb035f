import { type ConnectionOptions, type Job, type JobJson, Worker } from 'bullmq';
import type { RefreshJob } from '../core/call.js';
import { describe, type Events } from '../core/events.js';
import { reasonOf, type Server } from '../redis/connection.js';
import { fromJob } from './job-format.js';
import { XFETCH_QUEUE } from './queue-connection.js';
import { WorkerConnection } from './worker-connection.js';

const REST_MS = 1000;

class LenientWorker extends Worker {
  /** BullMQ throws on data that is not JSON before it can finish the job, which then stalls and returns for ever. */
  protected override createJob(json: JobJson, id: string): Job {
    try {
      return super.createJob(json, id);
    } catch {
      return super.createJob({ ...json, data: '{}' }, id);
    }
  }

  /** Drops a 5 s wait after a failed check for stalled jobs, which would outlive `close`. The next check has its own. */
  protected override checkConnectionError<T>(check: () => Promise<T>): Promise<T | undefined> {
    return super.checkConnectionError(check, 0);
  }
}

export interface WorkerSettings {
  readonly server: Server;
  readonly prefix: string;
  readonly concurrency: number;
  readonly events: Events;
  /** Whether the cache's own Redis is in use. */
  readonly isUseful: () => boolean;
  readonly run: (job: RefreshJob) => Promise<void>;
}

/** Takes refresh jobs from BullMQ. A job never fails: whatever it left undone, the pod that asked takes over. */
export class RefreshWorker {
  private isTaking = true;
  private readonly connection: WorkerConnection;
  private readonly worker: Worker;
  private readonly running = new Set<Promise<void>>();
  private resting: NodeJS.Timeout | undefined;

  constructor(private readonly settings: WorkerSettings) {
    const { server, prefix, concurrency } = settings;
    this.connection = new WorkerConnection(server);
    this.worker = new LenientWorker(XFETCH_QUEUE, (job) => this.process(job), {
      connection: this.connection.client as ConnectionOptions,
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

  /** Whether a job that is added now can reach this worker. */
  get isAvailable(): boolean {
    return this.isTaking && !this.connection.isCutOff;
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
    this.connection.close();
    await closed;
  }

  private async process(job: Job): Promise<void> {
    const { events, run } = this.settings;
    const refresh = fromJob(job);
    if (!refresh) return events.notice('warn', 'job format', 'Skipped a job that is damaged or from a newer release');
    // A paused worker still takes the job that ends its last wait. This error puts it back for another worker.
    if (!this.isTaking) throw Worker.RateLimitError();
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
    const { events, isUseful } = this.settings;
    if (isUseful()) events.notice('warn', 'worker', `Redis refused the worker: ${reasonOf(error)}`);
    void this.worker.pause(true);
    this.resting = setTimeout(() => {
      this.resting = undefined;
      if (this.isTaking) void this.worker.resume();
    }, REST_MS);
  }
}
