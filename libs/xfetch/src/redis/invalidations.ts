import { setTimeout as sleep } from 'node:timers/promises';
import { envelopeTail } from '../codec/envelope.js';
import type { Invalidation, Location, Write } from '../core/store.js';
import { Backlog } from './backlog.js';
import type { Link } from './link.js';
import { tagsField } from './requests.js';
import { type Shard, shardIndexOf } from './shard.js';
import type { Tokens } from './tokens.js';

/** Keeps each script short, so that Redis goes on answering others. */
const TAGS_PER_SCRIPT = 1000;
/** How long a deposed master may go on acknowledging this pod's writes. */
const SPLIT_BRAIN_MS = 30_000;
/** Shares of `redisTimeout`: for how long a `set` may store, and when one with no answer is sure that it no longer can. */
const [STORING_SHARE, LAPSED_SHARE] = [0.75, 0.8];

interface Put {
  readonly shard: Shard;
  readonly args: readonly unknown[];
}

/** Carries invalidations to every shard, and keeps those that did not arrive. */
export class Invalidations {
  readonly held = new Backlog();
  private recent = [new Backlog(), new Backlog()];
  private rotatedAt = performance.now();

  constructor(
    private readonly link: Link,
    private readonly shards: readonly Shard[],
    private readonly tokens: Tokens,
    private readonly channelName: string,
    private readonly timeoutMs: number,
  ) {}

  async send(invalidation: Invalidation, put?: Put): Promise<boolean> {
    const chunks = invalidation === 'all' ? ['*'] : chunksOf(invalidation);
    const delivered = (await Promise.all(chunks.map((tags) => this.deliver(tags, put)))).every(Boolean);
    (delivered ? this.recent[0] : this.held).add(invalidation);
    return delivered;
  }

  /**
   * A command that was given up on can still run:
   *   1. its connection is reset;  2. the caller hears so, and writes a newer value;  3. the command reaches Redis.
   * So it stores only before a deadline, and a caller who got no answer is kept until that has passed.
   */
  async set({ key, identity }: Location, write: Write): Promise<boolean> {
    const shard = this.shards[shardIndexOf(identity, this.shards.length)];
    const sentAt = performance.now();
    const notAfter = Math.floor(sentAt + shard.clockOffsetMs + this.timeoutMs * STORING_SHARE);
    const tail = envelopeTail(write, this.tokens.take(1));
    const args = [notAfter, key, tagsField(write), write.ttlMs, write.servableMs, write.graceMs, tail];
    if (await this.send([identity], { shard, args })) return true;

    const leftMs = sentAt + this.timeoutMs * LAPSED_SHARE - performance.now();
    if (leftMs > 0) {
      await sleep(leftMs);
      // It may have run after a quick recovery applied what was held.
      void this.send([identity]);
    }
    return false;
  }

  /** After a failover: other pods may have used the new master while the old one still took this pod's writes. */
  holdRecent(): void {
    for (const backlog of this.recent) this.held.add(backlog.take());
  }

  forgetOld(now: number): void {
    if (now < this.rotatedAt + SPLIT_BRAIN_MS) return;
    this.recent = [new Backlog(), this.recent[0]];
    this.rotatedAt = now;
  }

  /**
   * Shards hear at different moments, which an entry that is built from others could slip through:
   *   1. shard X drops the tag;  2. a load leased on X reads an old entry from Y;  3. Y drops the tag;  4. the load commits.
   * So the first pass opens the invalidation, and a shard fences the loads that it leases until the second closes it.
   */
  private async deliver(tags: string, put: Put | undefined): Promise<boolean> {
    const id = this.tokens.take(1);
    for (const pass of this.shards.length === 1 ? ['only'] : ['open', 'close']) {
      const replies = this.shards.map((shard) => {
        const entry = shard === put?.shard && pass !== 'close' ? put.args : [];
        return this.link.run(shard, 'xfetchInvalidate', [this.channelName, tags, pass, id, ...entry]);
      });
      if ((await Promise.all(replies)).includes(undefined)) return false;
    }
    return true;
  }
}

function chunksOf(tags: readonly string[]): string[] {
  const chunks = [];
  for (let at = 0; at < tags.length; at += TAGS_PER_SCRIPT) chunks.push(tags.slice(at, at + TAGS_PER_SCRIPT).join(','));
  return chunks;
}
