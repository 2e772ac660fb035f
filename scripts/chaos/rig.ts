import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { Agent, get } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from 'pg';
import { type RedisServer, startPostgres, startRedis } from '../servers/index.js';
import { now } from './history.js';
import type { PodSettings, PodStatus } from './pod.js';
import { Relay } from './relay.js';

export const ITEMS = 48;
const API_PODS = 3;
const REQUEST_LIMIT_MS = 15_000;
const RECOVERY_LIMIT_MS = 20_000;

const agent = new Agent({ keepAlive: true });

/** A pod's process, which can be started again. */
export class Pod {
  private child: ChildProcess | undefined;
  private exited: Promise<unknown> = Promise.resolve();
  private url = '';

  constructor(
    private readonly settings: PodSettings,
    readonly relay: Relay | undefined,
  ) {}

  async start(): Promise<void> {
    const child = (this.child = fork(new URL('./pod.js', import.meta.url), [JSON.stringify(this.settings)]));
    this.exited = once(child, 'exit');
    const failed = this.exited.then(() => Promise.reject(new Error(`${this.settings.name} exited at boot`)));
    [this.url] = (await Promise.race([once(child, 'message'), failed])) as [string];
  }

  signal(signal: 'SIGSTOP' | 'SIGCONT'): void {
    this.child?.kill(signal);
  }

  async kill(): Promise<void> {
    this.child?.kill('SIGKILL');
    await this.exited;
  }

  request<Body>(method: 'GET' | 'POST', path: string): Promise<Body> {
    return new Promise((resolve, reject) => {
      const request = get(`${this.url}${path}`, { method, agent, timeout: REQUEST_LIMIT_MS }, (response) => {
        if (response.statusCode! < 300) return resolve(json(response) as Promise<Body>);
        reject(new Error(`status ${response.resume().statusCode}`));
      });
      request.on('error', reject).on('timeout', () => request.destroy(new Error('no answer')));
    });
  }
}

export interface RigOptions {
  readonly seed: number;
  readonly workers: number;
  /** Whether API pods reach Redis through a relay each, which can stall them but adds a hop. */
  readonly relayed: boolean;
}

/** Redis, Postgres, three API pods and the workers, all on loopback and all its own. */
export class Rig {
  redis!: RedisServer;
  readonly apis: Pod[] = [];
  readonly workers: Pod[] = [];
  private database!: Client;
  private readonly endings: (() => unknown)[] = [];

  static async run<T>(options: RigOptions, work: (rig: Rig) => Promise<T>): Promise<T> {
    const rig = new Rig();
    try {
      await rig.start(options);
      return await work(rig);
    } finally {
      for (const ending of rig.endings.toReversed()) await ending();
    }
  }

  statuses(): Promise<PodStatus[]> {
    return Promise.all([...this.apis, ...this.workers].map((pod) => pod.request<PodStatus>('GET', '/status')));
  }

  /** Whether, within the limit, every pod is healthy and holds no invalidation. */
  becomesHealthy(): Promise<boolean> {
    const isHealthy = ({ status, heldInvalidations }: PodStatus): boolean => status === 'up' && heldInvalidations === 0;
    return comesTrue(async () => (await this.statuses()).every(isHealthy));
  }

  /** Whether, within the limit, a worker runs one more job. */
  async runsAJob(): Promise<boolean> {
    const before = (await this.originLoad()).byWorkers;
    return comesTrue(async () => (await this.originLoad()).byWorkers > before);
  }

  /** The loads that Postgres has seen. */
  async originLoad(): Promise<{ total: number; byWorkers: number; peakPerSecond: number }> {
    const { rows } = await this.database.query(`
      SELECT coalesce(sum(total), 0)::int AS total, coalesce(sum(by_workers), 0)::int AS "byWorkers",
             coalesce(max(total), 0)::int AS "peakPerSecond"
      FROM (SELECT count(*) AS total, count(*) FILTER (WHERE by_worker) AS by_workers
            FROM loads GROUP BY date_trunc('second', at)) AS seconds`);
    return rows[0];
  }

  private async start({ seed, workers, relayed }: RigOptions): Promise<void> {
    this.redis = await startRedis();
    this.endings.push(() => this.redis.stop());
    const postgres = await startPostgres();
    this.endings.push(() => postgres.stop());
    this.database = new Client(postgres.url);
    await this.database.connect();
    this.endings.push(() => this.database.end());
    await this.database.query(`
      CREATE TABLE items (id int PRIMARY KEY, version int NOT NULL DEFAULT 0);
      CREATE TABLE loads (by_worker boolean NOT NULL, at timestamptz NOT NULL DEFAULT now());
      INSERT INTO items SELECT generate_series(0, ${ITEMS - 1})`);

    for (let i = 0; i < API_PODS + workers; i++) {
      const isWorker = i >= API_PODS;
      const relay = relayed && !isWorker ? new Relay(this.redis.port) : undefined;
      const redis = (await relay?.listen()) ?? this.redis.url;
      const pod = new Pod({ name: `pod ${i}`, isWorker, redis, database: postgres.url, seed }, relay);
      (isWorker ? this.workers : this.apis).push(pod);
      this.endings.push(() => pod.kill().then(() => relay?.close()));
    }
    await Promise.all([...this.apis, ...this.workers].map((pod) => pod.start()));
    if (!(await this.becomesHealthy())) throw new Error('The pods did not become healthy at boot');
  }
}

async function comesTrue(condition: () => Promise<boolean>): Promise<boolean> {
  for (const deadline = now() + RECOVERY_LIMIT_MS; now() < deadline; await sleep(50)) {
    if (await condition().catch(() => false)) return true;
  }
  return false;
}
