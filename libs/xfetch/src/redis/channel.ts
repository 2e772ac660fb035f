import type { Settlement } from '../core/store.js';
import { type Client, mastersOf } from './connection.js';
import { Line } from './line.js';
import type { Shard } from './shard.js';

const PING_EVERY_MS = 500;
const MOST_UNANSWERED_PINGS = 2;
const SETTLEMENTS = new Set(['stored', 'retry', 'failed', 'unshared', 'gone']);

export interface ChannelListener {
  settled(key: string, settlement: Settlement): void;
  /** An invalidation was heard of that only Redis can put in order. */
  behind(): void;
  /** It came up, or went down with `error`. Either way, messages may have been missed. */
  changed(error?: unknown): void;
}

/** The subscription. It only makes news arrive sooner: every reply from Redis also says what the pod has missed. */
export class Channel {
  isUp = false;
  private line: Line | undefined;
  private pinger: NodeJS.Timeout | undefined;

  constructor(
    private readonly name: string,
    private readonly shards: readonly Shard[],
    private readonly listener: ChannelListener,
  ) {}

  /** Subscribes beside `client`. On a Cluster that is a plain connection to one master, whose loss can be seen. */
  open(client: Client): void {
    const masters = mastersOf(client);
    const line = new Line({
      create: () => masters[Math.floor(Math.random() * masters.length)].duplicate({ lazyConnect: true }),
      prepare: async (subscriber) => {
        subscriber.on('message', (_: string, message: string) => this.receive(message));
        await subscriber.subscribe(this.name);
        if (this.line !== line) return;
        this.keepPinging(subscriber, line);
        this.isUp = true;
        this.listener.changed();
      },
      lost: (error) => {
        this.silence();
        this.listener.changed(error);
      },
    });
    this.line = line;
    line.open();
  }

  close(): void {
    this.line?.close();
    this.line = undefined;
    this.silence();
  }

  private silence(): void {
    this.isUp = false;
    clearInterval(this.pinger);
  }

  /** A subscriber only reads, so it would never learn that its server or route is gone. */
  private keepPinging(subscriber: Client, line: Line): void {
    let unanswered = 0;
    const answered = (): void => void (unanswered = 0);
    this.pinger = setInterval(() => {
      if (unanswered++ >= MOST_UNANSWERED_PINGS) line.drop(new Error('no answer to PING'));
      else subscriber.ping().then(answered, answered);
    }, PING_EVERY_MS);
  }

  private receive(message: string): void {
    const [kind, subject, steps, seq, tags] = message.split(' ');
    if (SETTLEMENTS.has(kind)) return this.listener.settled(subject, kind as Settlement);
    if (kind !== 'invalidated' || tags === undefined) return;
    const shard = this.shards.find(({ epoch }) => epoch === Number(subject));
    if (!shard?.hear(Number(steps), Number(seq), tags.split(','))) this.listener.behind();
  }
}
