import type { Call } from './call.js';
import { Crowds } from './crowds.js';
import type { Entry } from './entry.js';
import { describe } from './events.js';
import { LocalQueue, type Task } from './local-queue.js';
import type { Pod } from './pod.js';
import { deltaMs, safeMs, shouldRefresh, type Timing, windowMs } from './refresh-rule.js';
import { adopt, type Renewal, renew } from './renewal.js';
import { inCleanContext } from './scope.js';
import type { Settlement } from './store.js';

/** This many deltas before expiry, a draw fires less than once in 10^13 reads. */
const HOPELESS_DELTAS = 30;
/** An entry with this many reads in a TTL is all but sure to be refreshed. */
const HOT_READS = 10;
/** How long a value that is being served stale waits for a worker. */
const STALE_PATIENCE_MS = 1000;

/** A refresh that this pod has asked for, and will see through. */
interface Pending extends Omit<Renewal, 'cause'> {
  readonly call: Call;
  readonly expiresAt: number;
  /** Cancels what it waits for: a timer, or its turn in the local queue. */
  cancel?: () => void;
}

/** Decides when entries are refreshed, and sees that it happens: on a worker if one is in time, and here if not. */
export class Refresher {
  private readonly pending = new Map<string, Pending>();
  private readonly local: LocalQueue;
  private readonly crowds: Crowds;
  private draining = false;

  constructor(private readonly pod: Pod) {
    this.local = new LocalQueue(pod.settings.localConcurrency);
    this.crowds = new Crowds(pod.settings.localConcurrency);
  }

  /** Applies the rule to one read. Gives the time until which further reads need not ask. */
  consider(entry: Entry, call: Call, now: number): number {
    const { beta } = call.policy;
    const remainingMs = entry.expiresAt - now;
    const widestMs = beta === 0 ? 0 : entry.ttlMs / 2;
    if (remainingMs > widestMs) return entry.expiresAt - widestMs;

    // The read rate and the crowd are estimates, and a refresh can fail, so look again on the way.
    const lookAgainAt = now + Math.max(remainingMs / 4, 0);
    const asked = this.pending.get(entry.key);
    if (asked?.version === entry.version || this.draining) return lookAgainAt;

    const gapMs = entry.readGapMs(now);
    const timing = this.timingOf(entry, gapMs, now);
    const reachMs = Math.min(windowMs(timing, gapMs, beta), HOPELESS_DELTAS * beta * deltaMs(timing, gapMs));
    if (remainingMs > reachMs) return Math.min(entry.expiresAt - reachMs, lookAgainAt);

    if (this.pod.backoff.isWaiting(entry)) return now;
    if (shouldRefresh(timing, remainingMs, gapMs, beta, 1 - this.pod.clock.random())) {
      if (asked) this.end(asked);
      this.begin(entry, call, remainingMs);
    }
    return now;
  }

  /** Some pod's lease on `key` has ended. */
  settled(key: string, settlement: Settlement): void {
    const pending = this.pending.get(key);
    if (settlement === 'stored') return void this.swap(key, pending);
    if (settlement === 'gone') this.pod.l1.delete(key);
    if (!pending) return;
    const version = { key, version: pending.version };
    if (settlement === 'failed' && !this.pod.backoff.isWaiting(version)) this.pod.backoff.failed(version);
    this.end(pending);
  }

  /** Begins no more refreshes, and waits for those that are running here. */
  drain(): Promise<unknown> {
    this.draining = true;
    for (const pending of this.pending.values()) this.end(pending);
    return this.local.drain();
  }

  private timingOf(entry: Entry, gapMs: number, now: number): Timing {
    if (!entry.inCrowd && gapMs < entry.ttlMs / HOT_READS) {
      entry.inCrowd = true;
      this.crowds.add(entry);
    }
    const { ttlMs, computeMs, waitMs } = entry;
    return { ttlMs, computeMs, waitMs: Math.max(waitMs, this.crowds.waitMs(entry, now)) };
  }

  private begin(entry: Entry, reading: Call, remainingMs: number): void {
    const { queue, tracer, localConcurrency } = this.pod.settings;
    const { key, version, expiresAt } = entry;
    const { call, cargo } = reading.detach();
    const pending: Pending = { call, version, expiresAt, remainingMs, trace: tracer?.capture() };
    this.pending.set(key, pending);

    // If the workers do not come, this refresh runs here behind all the others that are pending.
    const backlogMs = ((this.pending.size - 1) * (entry.computeMs + 1)) / localConcurrency;
    const usableMs = remainingMs > 0 ? remainingMs : remainingMs + call.policy.staleWhileRevalidateMs;
    const spareMs = Math.min(usableMs - safeMs(entry) - backlogMs, remainingMs > 0 ? Infinity : STALE_PATIENCE_MS);
    inCleanContext(() => {
      if (!queue || !cargo || spareMs <= 0) return this.runHere(pending, 'local');
      let waitingForWorker = true;
      const takeOver = (cause: 'local' | 'takeover'): void => {
        if (!waitingForWorker || this.pending.get(key) !== pending) return;
        waitingForWorker = false;
        if (cause === 'takeover') queue.remove(key);
        this.runHere(pending, cause);
      };
      pending.cancel = this.pod.clock.after(spareMs, () => takeOver('takeover'), true);
      void queue.add({ ...cargo, key, version, remainingMs, trace: pending.trace }).then((queued) => {
        if (!queued) takeOver('local');
      });
    });
  }

  private runHere(pending: Pending, cause: 'local' | 'takeover'): void {
    const { name } = pending.call.source;
    const task: Task = {
      dropped: () => this.end(pending),
      run: async () => {
        try {
          const busy = await renew(this.pod, pending.call, { ...pending, cause });
          if (!busy || this.pending.get(pending.call.key) !== pending) return this.end(pending);
          // Its holder will say when it is done, unless it dies.
          pending.cancel = this.pod.clock.after(busy.busyMs, () => this.runHere(pending, cause), true);
        } catch (error) {
          this.pod.events.notice('error', `refresh ${name}`, `A refresh of ${name} broke with ${describe(error)}`);
          this.end(pending);
        }
      },
    };
    pending.cancel?.();
    pending.cancel = () => this.local.remove(task);
    this.local.push(task);
  }

  /** Fetches another pod's new value in the background, so that no reader waits for it. */
  private async swap(key: string, pending: Pending | undefined): Promise<void> {
    const { l1, ledger, clock, store } = this.pod;
    const current = l1.get(key);
    if (current) {
      const since = ledger.tick;
      const sentAt = clock.now();
      const answer = await store.claim(current, { lease: 'never', replacing: current.version });
      // Without the new value, the pending refresh stays to take over.
      if (answer.kind !== 'found' || !adopt(this.pod, current, answer.envelope, sentAt, since)) return;
    }
    if (pending) this.end(pending);
  }

  private end(pending: Pending): void {
    const { key, source } = pending.call;
    if (this.pending.get(key) !== pending) return;
    this.pending.delete(key);
    pending.cancel?.();
    if (pending.remainingMs > 0 && this.pod.clock.now() > pending.expiresAt) {
      source.counters.lateRefreshes++;
      this.pod.events.emit('late', { name: source.name });
    }
  }
}
