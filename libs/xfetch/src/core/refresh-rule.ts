// When to refresh. Pure arithmetic, shared by the cache and its simulations.

/** What an entry knows of its own cost. */
export interface Timing {
  readonly ttlMs: number;
  readonly computeMs: number;
  readonly waitMs: number;
}

/** A load that varies by a log-normal sigma of 0.3 passes this multiple of its estimate under 1% of the time. */
const COMPUTE_MARGIN = 2.5;

/** XFetch (Vattani, Chierichetti and Lowenstein, VLDB 2015), for `u` uniform on (0, 1]. */
export function xfetch(remainingMs: number, deltaMs: number, beta: number, u: number): boolean {
  return deltaMs * beta * -Math.log(u) >= remainingMs;
}

/** Allowed for round trips, late timers and garbage collection, and the least queue wait that is assumed. */
function jitterMs(timing: Timing): number {
  return Math.min(Math.max(timing.ttlMs / 200, 20), 250);
}

/** Extra head start for a key that is read rarely, and so has few draws. */
function slackMs(timing: Timing, readGapMs: number): number {
  return Math.min(8 * readGapMs, timing.ttlMs / 5);
}

/** The whole time it takes to get a fresh value in place. `readGapMs` is this pod's mean time between reads. */
export function deltaMs(timing: Timing, readGapMs: number): number {
  return Math.max(timing.waitMs, jitterMs(timing)) + timing.computeMs + slackMs(timing, readGapMs);
}

/** How long before expiry a load must begin to be done in time: the last safe moment. */
export function safeMs(timing: Timing): number {
  return COMPUTE_MARGIN * timing.computeMs + jitterMs(timing);
}

/** How long before expiry the draws begin. It keeps a hot, slow key from being refreshed again and again. */
export function windowMs(timing: Timing, readGapMs: number, beta: number): number {
  const neededMs = safeMs(timing) + 3 * Math.max(timing.waitMs, jitterMs(timing)) + slackMs(timing, readGapMs);
  return Math.min(timing.ttlMs / 2, beta * Math.max(timing.ttlMs / 10, neededMs));
}

/** Whether a read with `remainingMs` left starts a refresh. Past the last safe moment nothing is left to chance. */
export function shouldRefresh(
  timing: Timing,
  remainingMs: number,
  readGapMs: number,
  beta: number,
  u: number,
): boolean {
  if (remainingMs > windowMs(timing, readGapMs, beta)) return false;
  return remainingMs <= safeMs(timing) * Math.min(beta, 1) || xfetch(remainingMs, deltaMs(timing, readGapMs), beta, u);
}

/** Smooths a duration over refreshes. It follows a rise at once, since being early costs less than being late. */
export function nextEstimateMs(previousMs: number, measuredMs: number): number {
  return Math.max(0.75 * measuredMs, 0.7 * previousMs + 0.3 * measuredMs);
}
