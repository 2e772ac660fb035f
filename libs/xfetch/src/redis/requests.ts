import { envelopeTail, parseEnvelope } from '../codec/envelope.js';
import type { Answer, Claim, Lease, Location, Settlement, Write } from '../core/store.js';
import { Batcher } from './batcher.js';
import type { Link } from './link.js';
import type { Reply } from './scripts.js';
import type { Shard } from './shard.js';
import type { Tokens } from './tokens.js';

export const UNAVAILABLE: Answer = { kind: 'unavailable' };
const ABSENT: Answer = { kind: 'absent' };
const DAMAGED: Answer = { kind: 'damaged' };
const [LEASED, BUSY, FULL] = [1, 2, 3];
const STATUSES = ['fenced', 'stored', 'unavailable'] as const;
const MOST_ORPHANS = 10_000;
/** How often a waiter looks again while no message can wake it. */
const DEAF_RETRY_MS = 100;

export type Action = 'commit' | 'renew' | Exclude<Settlement, 'stored'>;
export type Status = (typeof STATUSES)[number];

export interface RequestsOwner {
  readonly link: Link;
  readonly tokens: Tokens;
  readonly channelName: string;
  isListening(): boolean;
  full(): void;
}

interface Asking {
  readonly location: Location;
  readonly claim: Claim;
  readonly resolve: (answer: Answer) => void;
}

interface Step {
  readonly action: Action;
  readonly lease: Lease;
  readonly announce: boolean;
  readonly write: Write | undefined;
  readonly resolve: (status: Status) => void;
}

export function tagsField({ tags }: Write): string {
  return tags.length === 0 ? '-' : tags.join(',');
}

/** The claims and lease writes of one shard, in batches. */
export class Requests {
  private readonly claims: Batcher<Asking>;
  private readonly steps: Batcher<Step>;
  /** Leases that this pod may hold without a load to end them, since a request or its reply was lost. */
  private orphans: Lease[] = [];

  constructor(
    private readonly shard: Shard,
    private readonly owner: RequestsOwner,
  ) {
    const isBusy = (): boolean => owner.link.owes(shard);
    this.claims = new Batcher((items) => void this.sendClaims(items), isBusy);
    this.steps = new Batcher((items) => void this.sendSteps(items), isBusy);
  }

  claim(location: Location, claim: Claim): Promise<Answer> {
    return new Promise((resolve) => this.claims.add({ location, claim, resolve }, 0));
  }

  write(action: Action, lease: Lease, announce: boolean, write?: Write): Promise<Status> {
    const characters = write ? write.payload.length + 20 * write.tags.length : 0;
    return new Promise((resolve) => this.steps.add({ action, lease, announce, write, resolve }, characters));
  }

  /** So that nobody waits for them to lapse. */
  releaseOrphans(): void {
    const { orphans } = this;
    this.orphans = [];
    for (const lease of orphans) void this.write('retry', lease, false);
    this.steps.flush();
  }

  private async sendClaims(items: Asking[]): Promise<void> {
    const firstToken = this.owner.tokens.take(items.length);
    const keys: string[] = [];
    let specials: Record<number, Claim> | undefined;
    for (let i = 0; i < items.length; i++) {
      const { location, claim } = items[i];
      keys.push(this.shard.prefix + location.key);
      if (claim.lease !== 'always' || claim.replacing !== undefined || claim.waitingWith) (specials ??= {})[i] = claim;
    }

    const args = [firstToken, specials ? JSON.stringify(specials) : '', JSON.stringify(keys)];
    const reply = await this.owner.link.run(this.shard, 'xfetchClaim', args);
    for (let i = 0; i < items.length; i++) {
      const { location, claim, resolve } = items[i];
      resolve(reply ? this.answerOf(reply, reply[5 + i], location, firstToken + i) : UNAVAILABLE);
      if (!reply && claim.lease !== 'never') this.orphan(leaseOf(location, firstToken + i, 0, 0));
    }
  }

  private answerOf(reply: Reply, result: unknown, location: Location, token: number): Answer {
    if (typeof result === 'string') {
      const envelope = parseEnvelope(result, reply[2]);
      return envelope ? { kind: 'found', envelope } : DAMAGED;
    }
    const [code, retryMs, record] = (typeof result === 'number' ? [result] : result) as [number, number, string?];
    const old = record === undefined ? undefined : parseEnvelope(record, reply[2]);
    if (code === LEASED) return { kind: 'leased', lease: leaseOf(location, token, reply[0], reply[4] as number), old };
    if (code === BUSY) {
      return { kind: 'busy', retryMs: this.owner.isListening() ? retryMs : Math.min(retryMs, DEAF_RETRY_MS), old };
    }
    if (code !== FULL) return ABSENT;
    this.owner.full();
    return UNAVAILABLE;
  }

  private async sendSteps(items: Step[]): Promise<void> {
    const args = [this.owner.channelName, Math.floor(performance.now() + this.shard.clockOffsetMs), ''];
    const steps: unknown[] = [];
    let previous: unknown[] = [];
    for (const { action, lease, announce, write } of items) {
      const terms = [action, announce, lease.epoch, lease.seq, write?.ttlMs, write?.servableMs, write?.graceMs];
      const repeats = terms.every((term, i) => term === previous[i]);
      previous = terms;
      const identity = lease.identity === lease.key ? '' : lease.identity;
      steps.push(lease.key, `${lease.token}`, identity, write ? tagsField(write) : '', !repeats && terms);
      if (write) args.push(envelopeTail(write, lease.token));
    }
    args[2] = JSON.stringify(steps);

    const reply = await this.owner.link.run(this.shard, 'xfetchWrite', args);
    for (let i = 0; i < items.length; i++) {
      const { action, lease, resolve } = items[i];
      const status = reply ? STATUSES[reply[4 + i] as number] : 'unavailable';
      if (reply && status === 'unavailable') this.owner.full();
      if (!reply && action !== 'renew') this.orphan(lease);
      resolve(status);
    }
  }

  private orphan(lease: Lease): void {
    if (this.orphans.length < MOST_ORPHANS) this.orphans.push(lease);
  }
}

function leaseOf({ key, identity }: Location, token: number, epoch: number, seq: number): Lease {
  return { key, identity, token, epoch, seq };
}
