// Silence is counted in timer ticks rather than measured: a blocked event loop makes one late tick, and reads its
// sockets before the next.

export const TICKS_PER_TIMEOUT = 10;
/** One tick short, as timers run late. */
export const MOST_SILENT_TICKS = TICKS_PER_TIMEOUT - 1;

/** A timeout that a busy event loop cannot use up. `clearInterval` cancels it. */
export function patientTimeout(timeoutMs: number, expired: () => void): NodeJS.Timeout {
  let ticks = 0;
  const timer = setInterval(() => {
    if (++ticks < MOST_SILENT_TICKS) return;
    clearInterval(timer);
    expired();
  }, timeoutMs / TICKS_PER_TIMEOUT);
  return timer;
}
