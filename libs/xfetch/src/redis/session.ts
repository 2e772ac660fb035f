import type { Events } from '../core/events.js';
import { inCleanContext } from '../core/scope.js';
import type { StoreListener } from '../core/store.js';
import { adviceFor } from './advice.js';
import { Channel } from './channel.js';
import { type Client, mastersOf, reasonOf, type Server } from './connection.js';
import { Invalidations } from './invalidations.js';
import { Line } from './line.js';
import { Link } from './link.js';
import { patientTimeout } from './patience.js';
import { Shard, shardPrefixes } from './shard.js';
import { Tokens } from './tokens.js';

const NO_RETRIES = {
  enableOfflineQueue: false,
  autoResendUnfulfilledCommands: false,
  maxRetriesPerRequest: 0,
  // The first heartbeat is the check.
  enableReadyCheck: false,
};

export interface RedisSettings {
  readonly server: Server;
  /** Begins every key, and ends in a colon. */
  readonly prefix: string;
  readonly timeoutMs: number;
  readonly maxStalenessMs: number;
  readonly holdsJobs: boolean;
  readonly events: Events;
  isWorker(): boolean;
}

/** This pod's standing with Redis: whether it may be used, the heartbeat that keeps L1 trusted, and recovery. */
export class Session {
  state: 'idle' | 'starting' | 'up' | 'down' | 'closed' = 'idle';
  /** True from a little before `up`. Were new invalidations held until then, a steady stream would put it off for ever. */
  takesInvalidations = false;
  workersAlive = false;
  readonly tokens = new Tokens();
  readonly channelName: string;
  readonly shards: readonly Shard[];
  readonly link: Link;
  readonly channel: Channel;
  readonly invalidations: Invalidations;

  private readonly line: Line;
  private readonly started: Promise<void>;
  private endStart!: () => void;
  private heart: NodeJS.Timeout | undefined;
  private beating: 'no' | 'yes' | 'again' = 'no';
  private everUp = false;

  constructor(
    private readonly settings: RedisSettings,
    private readonly listener: StoreListener & { recovered(): void },
  ) {
    const { server, prefix, timeoutMs } = settings;
    // Channels ignore the database number.
    this.channelName = `${prefix}${server.db}`;
    this.started = new Promise((resolve) => (this.endStart = resolve));
    this.link = new Link(timeoutMs, (error) => this.line.drop(error));
    this.shards = shardPrefixes(prefix, server.isCluster).map(
      (shardPrefix) =>
        new Shard(shardPrefix, {
          invalidated: (invalidation) => listener.invalidated(invalidation),
          replaced: () => this.invalidations.holdRecent(),
        }),
    );
    this.invalidations = new Invalidations(this.link, this.shards, this.tokens, this.channelName, timeoutMs);
    this.channel = new Channel(this.channelName, this.shards, {
      settled: (key, settlement) => listener.settled(key, settlement),
      behind: () => void this.beat(),
      changed: (error) => this.channelChanged(error),
    });
    this.line = new Line({
      create: () => server.createClient(NO_RETRIES),
      prepare: (client) => this.recover(client),
      lost: (error) => this.lose(error),
    });
  }

  get isStarting(): boolean {
    return this.state === 'idle' || this.state === 'starting';
  }

  /** Connects. Resolves once Redis is in use or has had its `timeoutMs`, and at once ever after. */
  start(): Promise<void> {
    if (this.state !== 'idle') return this.started;
    this.state = 'starting';
    const { timeoutMs, maxStalenessMs } = this.settings;
    inCleanContext(() => {
      this.line.open();
      this.heart = setInterval(() => void this.beat(), Math.min(Math.max(maxStalenessMs / 4, 10), 250));
      const patience = patientTimeout(timeoutMs, () => {
        if (this.state === 'starting') this.goDown(new Error(`no answer within redisTimeout (${timeoutMs} ms)`));
        this.endStart();
      });
      void this.started.then(() => clearInterval(patience));
    });
    return this.started;
  }

  close(): void {
    this.state = 'closed';
    this.takesInvalidations = false;
    clearInterval(this.heart);
    this.line.close();
    this.channel.close();
    this.link.detach();
    this.listener.interrupted();
    this.endStart();
  }

  /** Catches up with every shard, which vouches for L1 as of the moment that it asked. */
  async beat(): Promise<void> {
    if (this.state !== 'up') return;
    if (this.beating !== 'no') return void (this.beating = 'again');
    do {
      this.beating = 'yes';
      const sentAt = performance.now();
      this.invalidations.forgetOld(sentAt);
      if (await this.catchUp()) this.listener.synced(sentAt);
    } while ((this.beating as string) === 'again' && this.state === 'up');
    this.beating = 'no';
  }

  private async catchUp(): Promise<boolean> {
    const beats = this.shards.map(async (shard, index) => {
      const reply = await this.link.run(shard, 'xfetchBeat', [index === 0 && this.settings.isWorker() ? 1 : 0]);
      if (reply && index === 0) this.workersAlive = reply[4] === 1;
      return reply !== undefined;
    });
    if (!(await Promise.all(beats)).every(Boolean)) return false;
    this.takesInvalidations = this.link.isAttached;
    return this.invalidations.held.deliver((invalidation) => this.invalidations.send(invalidation));
  }

  /** Reads begin again only after the invalidations that were held have been applied. */
  private async recover(client: Client): Promise<void> {
    const { events, holdsJobs } = this.settings;
    const sentAt = performance.now();
    this.link.attach(client);
    if (!(await this.catchUp()) || !this.link.isAttached) return;

    if (this.state === 'down') {
      // With no earlier contact there is no log position to catch up from.
      if (!this.everUp) this.listener.invalidated('all');
      events.notice('log', 'redis up', 'Redis is reachable again');
      events.emit('redis', { state: 'up' });
    }
    this.state = 'up';
    this.listener.synced(sentAt);
    this.listener.recovered();
    this.channel.open(client);
    if (this.everUp) return;
    this.everUp = true;
    void adviceFor(mastersOf(client)[0], holdsJobs).then((advice) => advice && events.notice('log', 'advice', advice));
  }

  private lose(error: unknown): void {
    this.takesInvalidations = false;
    this.link.detach();
    this.channel.close();
    if (this.state !== 'down') this.goDown(error);
  }

  private goDown(error: unknown): void {
    const { events } = this.settings;
    this.state = 'down';
    this.endStart();
    this.listener.interrupted();
    events.notice(
      'warn',
      'redis down',
      `Redis is unavailable: ${reasonOf(error)}. Using L1 and the origin until it is back`,
    );
    events.emit('redis', { state: 'down' });
  }

  private channelChanged(error: unknown): void {
    this.endStart();
    this.listener.interrupted();
    // If Redis itself is gone this finds out, and one line about that is enough.
    void this.link.run(this.shards[0], 'xfetchBeat', [0]).then((reply) => {
      if (!error || !reply) return;
      const message = `The subscription was lost: ${reasonOf(error)}. Until it is back, news comes with the heartbeat`;
      this.settings.events.notice('warn', 'channel', message);
    });
  }
}
