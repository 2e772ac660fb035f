import { type Breach, breachesOf } from './checker.js';
import { now, type Read, TTL_MS, type View, type Write } from './history.js';
import { ITEMS, type Pod, type Rig } from './rig.js';

const VIEWS = Object.keys(TTL_MS) as View[];

export interface Findings {
  readonly reads: number;
  readonly writes: number;
  readonly heldWrites: number;
  readonly failures: readonly string[];
  readonly breaches: readonly Breach[];
  /** The longest request as the driver saw it, and the longest cached call as its pod did. */
  readonly slowestMs: number;
  readonly slowestCallMs: number;
  readonly origin: Awaited<ReturnType<Rig['originLoad']>>;
}

export function pick<T>(choices: readonly T[], random: () => number): T {
  return choices[Math.floor(random() * choices.length)];
}

/** Sends requests to the API pods, and keeps what came of them. A request that failed gives `undefined`. */
export class Traffic {
  private readonly reads: Read[] = [];
  private readonly writes: Write[] = [];
  private readonly failures: string[] = [];
  private slowestMs = 0;

  constructor(private readonly rig: Rig) {}

  read(pod: Pod, id: number, view: View): Promise<Read | undefined> {
    return this.send(this.reads, pod, 'GET', `/items/${id}/${view}`);
  }

  readAny(random: () => number): Promise<Read | undefined> {
    return this.read(pick(this.rig.apis, random), Math.floor(random() ** 2 * ITEMS), pick(VIEWS, random));
  }

  /** Favours a few rows, whose writes race their loads, and leaves others alone for long enough to be refreshed. */
  writeAny(pod: Pod, random: () => number): Promise<Write | undefined> {
    return this.send(this.writes, pod, 'POST', `/items/${Math.floor(random() ** 4 * ITEMS)}`);
  }

  async findings(): Promise<Findings> {
    const { reads, writes, failures, slowestMs } = this;
    const recoveries = new Map((await this.rig.statuses()).map((status) => [status.pod, status.recoveries]));
    return {
      reads: reads.length,
      writes: writes.length,
      heldWrites: writes.filter(({ reachedRedis }) => !reachedRedis).length,
      failures,
      breaches: breachesOf({ reads, writes, recoveries }),
      slowestMs,
      slowestCallMs: reads.reduce((most, read) => Math.max(most, read.answeredAt - read.calledAt), 0),
      origin: await this.rig.originLoad(),
    };
  }

  private async send<Body>(record: Body[], pod: Pod, method: 'GET' | 'POST', path: string): Promise<Body | undefined> {
    const sentAt = now();
    try {
      const body = await pod.request<Body>(method, path);
      record.push(body);
      return body;
    } catch (error) {
      this.failures.push(`${method} ${path}: ${(error as Error).message}`);
      return undefined;
    } finally {
      this.slowestMs = Math.max(this.slowestMs, now() - sentAt);
    }
  }
}
