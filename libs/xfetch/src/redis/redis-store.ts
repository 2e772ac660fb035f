import { setTimeout as sleep } from 'node:timers/promises';
import type {
  Answer,
  Claim,
  Invalidation,
  Lease,
  Location,
  Settlement,
  Store,
  StoreListener,
  Write,
} from '../core/store.js';
import { Requests, type RequestsOwner, type Status, UNAVAILABLE } from './requests.js';
import { type RedisSettings, Session } from './session.js';
import { shardIndexOf } from './shard.js';

const CLOSING_MS = 1500;

/** The store contract on Redis. While Redis is away, every method answers at once. */
export class RedisStore implements Store {
  readonly session: Session;
  private readonly requests: readonly Requests[];
  private listener: StoreListener | undefined;
  private sending = 0;

  constructor(private readonly settings: RedisSettings) {
    const session = (this.session = new Session(settings, {
      invalidated: (invalidation) => this.listener?.invalidated(invalidation),
      synced: (asOf) => this.listener?.synced(asOf),
      settled: (key, settlement) => this.listener?.settled(key, settlement),
      interrupted: () => this.listener?.interrupted(),
      recovered: () => this.requests.forEach((requests) => requests.releaseOrphans()),
    }));
    const owner: RequestsOwner = {
      link: session.link,
      tokens: session.tokens,
      channelName: session.channelName,
      isListening: () => session.channel.isUp,
      full: () => settings.events.notice('warn', 'full', 'Redis is full, so new entries are kept in L1 alone'),
    };
    this.requests = session.shards.map((shard) => new Requests(shard, owner));
  }

  listen(listener: StoreListener): void {
    this.listener = listener;
  }

  claim(location: Location, claim: Claim): Promise<Answer> {
    if (this.session.state === 'up') return this.requestsOf(location).claim(location, claim);
    return this.claimOnceStarted(location, claim);
  }

  commit(lease: Lease, write: Write, announce: boolean): Promise<Status> {
    if (this.session.state === 'up') return this.requestsOf(lease).write('commit', lease, announce, write);
    // It would overtake the invalidations that are held.
    void this.release(lease, 'retry', announce);
    return Promise.resolve('unavailable');
  }

  release(lease: Lease, settlement: Exclude<Settlement, 'stored'>, announce: boolean): Promise<unknown> {
    return this.requestsOf(lease).write(settlement, lease, announce);
  }

  renew(lease: Lease): Promise<unknown> {
    return this.requestsOf(lease).write('renew', lease, false);
  }

  invalidate(invalidation: Invalidation): Promise<boolean> {
    return this.sendOrHold(invalidation, () => this.session.invalidations.send(invalidation));
  }

  set(location: Location, write: Write): Promise<boolean> {
    return this.sendOrHold([location.identity], () => this.session.invalidations.set(location, write));
  }

  async leaseOf({ key, identity }: Location): Promise<number | undefined> {
    const { link, shards } = this.session;
    const reply = await link.run(shards[shardIndexOf(identity, shards.length)], 'xfetchLeaseOf', [key]);
    return (reply?.[4] as number | undefined) || undefined;
  }

  /** Gives invalidations a last, short chance to arrive. */
  async close(): Promise<void> {
    const { session } = this;
    const unsent = (): number => this.sending + session.invalidations.held.size;
    for (let waitedMs = 0; unsent() > 0 && waitedMs < CLOSING_MS; waitedMs += 50) await sleep(50);
    const lost = unsent();
    session.close();
    if (lost > 0) this.reportLost(lost);
  }

  private async sendOrHold(invalidation: Invalidation, send: () => Promise<boolean>): Promise<boolean> {
    const { session } = this;
    this.sending++;
    try {
      if (session.isStarting) await session.start();
      if (session.takesInvalidations) return await send();
      session.invalidations.held.add(invalidation);
      if (session.state === 'closed') this.reportLost(1);
      return false;
    } finally {
      this.sending--;
    }
  }

  private async claimOnceStarted(location: Location, claim: Claim): Promise<Answer> {
    const { session } = this;
    if (session.isStarting) await session.start();
    return session.state === 'up' ? this.claim(location, claim) : UNAVAILABLE;
  }

  private reportLost(count: number): void {
    const message = `${count} held invalidation(s) never reached Redis before shutdown. Other pods can serve the old values until they expire: call clear() on one`;
    this.settings.events.notice('error', 'lost invalidations', message);
  }

  private requestsOf({ identity }: Location): Requests {
    return this.requests[shardIndexOf(identity, this.requests.length)];
  }
}
