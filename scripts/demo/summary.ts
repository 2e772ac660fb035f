import type { Outcome } from './pods/messages.js';

export interface Summary {
  requests: number;
  errors: number;
  /** Failed calls count too, with the time that they took to fail. Null when there were no calls. */
  p50Ms: number | null;
  p99Ms: number | null;
  maxMs: number | null;
}

export function summarise(outcomes: Outcome[]): Summary {
  const latencies = Float64Array.from(outcomes, ({ latencyMs }) => latencyMs).sort();
  const percentile = (rank: number): number | null => latencies[Math.ceil((rank * latencies.length) / 100) - 1] ?? null;
  return {
    requests: outcomes.length,
    errors: outcomes.filter(({ error }) => error !== undefined).length,
    p50Ms: percentile(50),
    p99Ms: percentile(99),
    maxMs: percentile(100),
  };
}
