import type { RefreshJob } from '../core/call.js';

export const JOB_FORMAT = 1;

/** A job's id is its cache key, and its name is the method's. The rest is its data. */
export function toJobData({ input, version, remainingMs, trace }: RefreshJob): object {
  return { format: JOB_FORMAT, input, version, remainingMs: Math.round(remainingMs), trace };
}

/** Gives `undefined` for a job that is damaged, or from a newer release. */
export function fromJob({ id, name, data }: { id?: string; name?: string; data?: unknown }): RefreshJob | undefined {
  const { format, input, version, remainingMs, trace } = (data ?? {}) as Record<string, unknown>;
  if (format !== JOB_FORMAT || typeof id !== 'string' || typeof name !== 'string') return undefined;
  if (typeof input !== 'string' || typeof version !== 'number' || typeof remainingMs !== 'number') return undefined;
  return { key: id, name, input, version, remainingMs, trace: isTrace(trace) ? trace : undefined };
}

function isTrace(trace: unknown): trace is Record<string, string> {
  return (
    typeof trace === 'object' && trace !== null && Object.values(trace).every((field) => typeof field === 'string')
  );
}
