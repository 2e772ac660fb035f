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

  set({ key, identity }: Location, write: Write): Promise<boolean> {
    const shard = this.shards[shardIndexOf(identity, this.shards.length)];
    // A command that was given up on can still run, after newer ones. By then it must only invalidate.
    const notAfter = Math.ceil(performance.now() + shard.clockOffsetMs + this.timeoutMs);
    const tail = envelopeTail(write, this.tokens.take(1));
    const args = [notAfter, key, tagsField(write), write.ttlMs, write.servableMs, write.graceMs, tail];
    return this.send([identity], { shard, args });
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
