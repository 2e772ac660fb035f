import type { Clock } from '../../libs/xfetch/src/core/clock.js';

/** Uniform on [0, 1), from a seed (SplitMix32). */
export function seededRandom(seed: number) {
  return () => {
    let z = (seed = (seed + 0x9e3779b9) | 0);
    z = Math.imul(z ^ (z >>> 16), 0x21f0aaad);
    z = Math.imul(z ^ (z >>> 15), 0x735a2d97);
    return ((z ^ (z >>> 15)) >>> 0) / 2 ** 32;
  };
}

/** Lets every promise that can settle do so. */
export function settle() {
  return new Promise((resolve) => setImmediate(resolve));
}

/** Time that moves only when it is told to. */
export class ManualTime {
  now = 0;
  /** Soonest first. */
  private timers: { at: number; run: () => void }[] = [];

  constructor(readonly random: () => number = seededRandom(1)) {}

  get nextTimerAt() {
    return this.timers[0]?.at ?? Infinity;
  }

  /** A pod's view of it, with an origin of its own. */
  clock(offsetMs = 0): Clock {
    return { now: () => this.now + offsetMs, random: this.random, after: (delayMs, run) => this.after(delayMs, run) };
  }

  after(delayMs: number, run: () => void) {
    const timer = { at: this.now + Math.max(delayMs, 0), run };
    this.timers.splice(this.timers.findLastIndex(({ at }) => at <= timer.at) + 1, 0, timer);
    return () => void (this.timers = this.timers.filter((other) => other !== timer));
  }

  sleep(ms: number) {
    return new Promise<void>((resolve) => this.after(ms, resolve));
  }

  async advance(ms: number) {
    const end = this.now + ms;
    while (this.nextTimerAt <= end) {
      const timer = this.timers.shift()!;
      this.now = timer.at;
      timer.run();
      await settle();
    }
    this.now = end;
  }
}
