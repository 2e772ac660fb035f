import type { Clock } from '../../libs/xfetch/src/core/clock.js';
import type { MemoryStore } from '../../libs/xfetch/src/core/memory-store.js';
import type * as contract from '../../libs/xfetch/src/core/store.js';

export interface Server {
  readonly store: MemoryStore;
  /** Every invalidation that it has taken, in order. */
  readonly log: contract.Invalidation[];
  commit(lease: contract.Lease, write: contract.Write, announce: boolean): Promise<'stored' | 'fenced'>;
}

interface Request {
  execute(): Promise<unknown>;
  resolve(result: unknown): void;
  fail(): void;
}

/**
 * One pod's connections to the store. Requests, replies and messages each wait in order until the schedule moves them.
 * As with Redis, every reply also carries the invalidations that the pod has missed.
 */
export class Wire implements contract.Store {
  isUp = true;
  /** How much of the server's log the pod knows. */
  heard = 0;
  requests: Request[] = [];
  replies: { request: Request; result: unknown; position: number }[] = [];
  messages: (() => void)[] = [];
  private held: contract.Invalidation[] = [];
  private listener!: contract.StoreListener;

  constructor(
    private readonly server: Server,
    private readonly clock: Clock,
  ) {
    server.store.listen({
      synced() {},
      interrupted() {},
      settled: (key, settlement) => this.publish(() => this.listener.settled(key, settlement)),
      invalidated: () => {
        const position = server.log.length;
        this.publish(() => (position === this.heard + 1 ? this.catchUp(position) : this.beat()));
      },
    });
  }

  listen(listener: contract.StoreListener) {
    this.listener = listener;
    listener.synced(this.clock.now());
  }

  claim(location: contract.Location, claim: contract.Claim) {
    const unavailable = () => ({ kind: 'unavailable' }) as const;
    return this.send<contract.Answer>(() => this.server.store.claim(location, claim), unavailable);
  }

  commit(lease: contract.Lease, write: contract.Write, announce: boolean) {
    const unavailable = () => 'unavailable' as const;
    return this.send<'stored' | 'fenced' | 'unavailable'>(
      () => this.server.commit(lease, write, announce),
      unavailable,
    );
  }

  release(lease: contract.Lease, settlement: contract.Settlement, announce: boolean) {
    return this.send(() => this.server.store.release(lease, settlement, announce), nothing);
  }

  renew(lease: contract.Lease) {
    return this.send(() => this.server.store.renew(lease), nothing);
  }

  invalidate(invalidation: contract.Invalidation) {
    return this.send(
      () => this.server.store.invalidate(invalidation),
      () => this.hold(invalidation),
    );
  }

  set(location: contract.Location, write: contract.Write) {
    return this.send(
      () => this.server.store.set(location, write),
      () => this.hold([location.identity]),
    );
  }

  leaseOf(location: contract.Location) {
    return this.send(() => this.server.store.leaseOf(location), nothing);
  }

  beat() {
    const sentAt = this.clock.now();
    const vouch = (answered: boolean) => answered && this.listener.synced(sentAt);
    void this.send(
      async () => true,
      () => false,
    ).then(vouch);
  }

  async executeRequest() {
    const request = this.requests.shift()!;
    const result = await request.execute();
    this.replies.push({ request, result, position: this.server.log.length });
  }

  deliverReply() {
    const { request, result, position } = this.replies.shift()!;
    this.catchUp(position);
    request.resolve(result);
  }

  cut() {
    const failed = [...this.replies.map(({ request }) => request), ...this.requests];
    [this.isUp, this.requests, this.replies, this.messages] = [false, [], [], []];
    for (const request of failed) request.fail();
    this.listener.interrupted();
  }

  async restore() {
    for (const invalidation of this.held.splice(0)) await this.server.store.invalidate(invalidation);
    this.catchUp(this.server.log.length);
    this.listener.synced(this.clock.now());
    this.isUp = true;
  }

  private hold(invalidation: contract.Invalidation) {
    this.held.push(invalidation);
    return false;
  }

  private publish(deliver: () => void) {
    if (this.isUp) this.messages.push(deliver);
  }

  private catchUp(position: number) {
    while (this.heard < position) this.listener.invalidated(this.server.log[this.heard++]);
  }

  private send<T>(execute: () => Promise<T>, failed: () => T): Promise<T> {
    if (!this.isUp) return Promise.resolve(failed());
    return new Promise<any>((resolve) => this.requests.push({ execute, resolve, fail: () => resolve(failed()) }));
  }
}

function nothing() {
  return undefined;
}
