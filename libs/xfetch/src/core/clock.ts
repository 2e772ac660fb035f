/** Time and chance, injected so that tests can drive both. */
export interface Clock {
  /** Monotonic milliseconds. */
  now(): number;
  /** Uniform on [0, 1). */
  random(): number;
  /** Returns the function that cancels it. A background timer does not keep the process alive. */
  after(delayMs: number, run: () => void, background?: boolean): () => void;
}

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Looks its globals up on each use, so fake timers in a host's tests move it. */
export const systemClock: Clock = {
  now: () => performance.now(),
  random: () => Math.random(),
  after(delayMs, run, background = false) {
    const timer = setTimeout(run, Math.min(Math.max(delayMs, 0), LONGEST_TIMER_MS));
    if (background) timer.unref();
    return () => clearTimeout(timer);
  },
};

/** Resolves when `work` settles or the time is up, whichever is first. */
export function waitAtMost(clock: Clock, limitMs: number, work: Promise<unknown>): Promise<void> {
  return new Promise((resolve) => {
    const cancel = clock.after(limitMs, resolve);
    const finish = (): void => {
      cancel();
      resolve();
    };
    work.then(finish, finish);
  });
}
