import { fingerprint } from '../core/fingerprint.js';
import type { Invalidation } from '../core/store.js';
import type { Reply } from './scripts.js';

/** Hash tags whose slots lie in the middle of each sixteenth of a Cluster. Part of the stored format. */
const CLUSTER_TAGS = '18 5x 1a j 19 2 64 2t 7t 34 du 2j 6r 22 dt t'.split(' ');

export interface ShardListener {
  invalidated(invalidation: Invalidation): void;
  /** Another server has taken this shard's place, or it has restarted. */
  replaced(): void;
}

/** Keys that one script can reach together, and how far this pod has followed their invalidations. */
export class Shard {
  readonly metaKey: string;
  /** 0 before the first reply. */
  epoch = 0;
  seq = 0;
  /** Redis's clock less the local one. It errs on the low side, so a deadline comes early rather than late. */
  clockOffsetMs = -Infinity;
  private replid = '';

  constructor(
    readonly prefix: string,
    private readonly listener: ShardListener,
  ) {
    this.metaKey = `${prefix}meta`;
  }

  absorb(reply: Reply, sentAt: number): void {
    // Redis read its clock between the request and the reply. The quickest reply so far gives the best bound.
    this.clockOffsetMs = Math.min(Math.max(this.clockOffsetMs, reply[2] - performance.now()), reply[2] + 1 - sentAt);
    const epoch = reply[0];
    const seq = reply[1];
    if (epoch === this.epoch && seq <= this.seq) return;
    const missed = reply[3];
    const follows = epoch === this.epoch && Array.isArray(missed);
    const first = this.epoch === 0;
    this.epoch = epoch;
    this.seq = seq;
    if (!first) this.listener.invalidated(follows ? missed : 'all');
    if (typeof missed !== 'string' || missed === this.replid) return;
    this.replid = missed;
    if (!first) this.listener.replaced();
  }

  /** Takes a message that covers the `steps` invalidations up to `seq`. `false` when some before them were missed. */
  hear(steps: number, seq: number, tags: readonly string[]): boolean {
    if (seq <= this.seq) return true;
    if (seq - steps > this.seq) return false;
    this.seq = seq;
    this.listener.invalidated(tags);
    return true;
  }
}

export function shardPrefixes(base: string, isCluster: boolean): string[] {
  return isCluster ? CLUSTER_TAGS.map((tag) => `${base}{${tag}}:`) : [base];
}

/** All variants of an identity share a shard. */
export function shardIndexOf(identity: string, count: number): number {
  return count === 1 ? 0 : (fingerprint(identity) >>> 10) % count;
}
