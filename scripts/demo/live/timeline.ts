import { BESTSELLERS_TTL_MS } from '../../../libs/catalogue/src/index.js';
import type { ListStored, Strategy } from '../pods/messages.js';
import type { Summary } from '../summary.js';

const WINDOW_MS = 45_000;

export interface Sample extends Summary {
  at: number;
  queriesPerSecond: number;
}

/** A time of load with one strategy. */
export interface Stretch {
  strategy: Strategy;
  from: number;
  /** Unset until its last request has ended. */
  to?: number;
}

export interface TimelineView {
  from: number;
  to: number;
  samples: Sample[];
  stretches: Stretch[];
  expiries: { at: number }[];
  refreshes: { at: number; onWorker: boolean }[];
  actions: { at: number; label: string }[];
}

/** The last `WINDOW_MS` of what the page draws. Times are epoch milliseconds. */
export class Timeline {
  private samples: Sample[] = [];
  private stretches: Stretch[] = [];
  private expiries: TimelineView['expiries'] = [];
  private refreshes: TimelineView['refreshes'] = [];
  private actions: TimelineView['actions'] = [];

  addSample(sample: Sample): void {
    const recent = ({ at }: { at: number }): boolean => at >= sample.at - WINDOW_MS;
    this.samples = [...this.samples.filter(recent), sample];
    this.stretches = this.stretches.filter(({ to }) => recent({ at: to ?? sample.at }));
    this.expiries = this.expiries.filter(recent);
    this.refreshes = this.refreshes.filter(recent);
    this.actions = this.actions.filter(recent);
  }

  /**
   * An early refresh leaves the old entry's expiry marked: that is the moment that it saved readers from. After a miss
   * the old entry is gone, overwritten or invalidated, and so is its mark.
   */
  addStored(at: number, cause: ListStored['cause']): void {
    if (cause === 'miss') this.expiries = this.expiries.filter((expiry) => expiry.at <= at);
    else this.refreshes.push({ at, onWorker: cause === 'worker' });
    this.expiries.push({ at: at + BESTSELLERS_TTL_MS });
  }

  addStretch(from: number, strategy: Strategy): Stretch {
    const stretch = { strategy, from };
    this.stretches.push(stretch);
    return stretch;
  }

  addAction(at: number, label: string): void {
    this.actions.push({ at, label });
  }

  view(now: number): TimelineView {
    const { samples, stretches, refreshes, actions } = this;
    const expiries = this.expiries.filter(({ at }) => at <= now);
    return { from: now - WINDOW_MS, to: now, samples, stretches, expiries, refreshes, actions };
  }
}
