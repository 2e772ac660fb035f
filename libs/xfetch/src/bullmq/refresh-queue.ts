import type { Queue } from 'bullmq';
import type { JobQueue, RefreshJob } from '../core/call.js';
import type { Events } from '../core/events.js';
import { reasonOf } from '../redis/connection.js';
import { toJobData } from './job-format.js';
import type { QueueConnection } from './queue-connection.js';

const JOBS_PER_ADD = 500;
const KEPT_EVENTS = 1000;

export interface QueueSettings {
  readonly maxWaiting: number;
  readonly events: Events;
  readonly namespace: string;
  /** Whether jobs have a server of their own, whose outages nothing else reports. */
  readonly isApart: boolean;
  readonly hasWorkers: () => boolean;
  /** Whether a worker could take a lease now. */
  readonly isUseful: () => boolean;
}

interface Adding {
  readonly job: RefreshJob;
  readonly resolve: (queued: boolean) => void;
}

/** Hands refreshes to BullMQ, in bulk, while its queue has room. */
export class RefreshQueue implements JobQueue {
  private readonly unsent = new Map<string, Adding>();
  private sending = false;

  constructor(
    private readonly queue: Queue,
    private readonly connection: QueueConnection,
    private readonly settings: QueueSettings,
  ) {
    queue.on('error', () => undefined);
  }

  /** Resolves when the first attempt to connect has ended, in either way. */
  async start(): Promise<void> {
    const { client } = this.connection;
    // What BullMQ would write once at boot, when Redis may be away.
    client.on('ready', () => this.attempt(client.hset(this.queue.toKey('meta'), 'opts.maxLenEvents', KEPT_EVENTS)));
    await client.connect().catch(() => undefined);
  }

  close(): void {
    this.connection.client.disconnect();
  }

  add(job: RefreshJob): Promise<boolean> {
    if (!this.settings.isUseful()) return Promise.resolve(false);
    if (this.connection.client.status !== 'ready') {
      if (this.settings.isApart)
        this.warn('Refresh jobs could not be queued: the server of queue.redis is unavailable');
      return Promise.resolve(false);
    }
    return new Promise((resolve) => {
      this.unsent.get(job.key)?.resolve(false);
      this.unsent.set(job.key, { job, resolve });
      if (this.sending) return;
      this.sending = true;
      setImmediate(() => void this.sendAll());
    });
  }

  remove(key: string): void {
    this.unsent.get(key)?.resolve(false);
    if (!this.unsent.delete(key)) this.attempt(this.queue.remove(key));
  }

  /** BullMQ's word for the state of a key's job, if it has one. */
  async stateOf(key: string): Promise<string | undefined> {
    if (!this.settings.isUseful()) return undefined;
    const state = await this.queue.getJobState(key).catch(() => 'unknown');
    return state === 'unknown' ? undefined : state;
  }

  private async sendAll(): Promise<void> {
    const { events, namespace, hasWorkers } = this.settings;
    if (!hasWorkers()) {
      const message = `No worker is alive in namespace ${JSON.stringify(namespace)}, so this pod takes its refreshes over`;
      events.notice('warn', 'no worker', message);
    }
    while (this.unsent.size > 0) {
      const batch: Adding[] = [];
      for (const [key, adding] of this.unsent) {
        this.unsent.delete(key);
        if (batch.push(adding) === JOBS_PER_ADD) break;
      }
      const queued = await this.send(batch.map(({ job }) => job)).catch((error: unknown) => {
        this.warn(`Refresh jobs could not be queued: ${reasonOf(error)}`);
        return 0;
      });
      batch.forEach(({ resolve }, index) => resolve(index < queued));
    }
    this.sending = false;
  }

  /** Gives how many of the first jobs are queued. Other pods add at the same time, so it counts again afterwards. */
  private async send(jobs: RefreshJob[]): Promise<number> {
    const { queue } = this;
    const { maxWaiting } = this.settings;
    const added = jobs.slice(0, Math.max(maxWaiting - (await queue.getWaitingCount()), 0));
    let kept = added.length;
    if (kept > 0) {
      await queue.addBulk(added.map((job) => ({ name: job.name, data: toJobData(job), opts: { jobId: job.key } })));
      kept = Math.max(kept - Math.max((await queue.getWaitingCount()) - maxWaiting, 0), 0);
      await Promise.all(added.slice(kept).map(({ key }) => queue.remove(key)));
    }
    if (kept < jobs.length) this.warn(`The refresh queue is at queue.maxWaiting (${maxWaiting})`);
    return kept;
  }

  private warn(problem: string): void {
    if (this.settings.isUseful())
      this.settings.events.notice('warn', 'queue', `${problem}. Refreshes run in-process instead`);
  }

  /** For commands whose failure costs nothing: the next refresh of the key puts things right. */
  private attempt(command: Promise<unknown>): void {
    command.catch(() => undefined);
  }
}
