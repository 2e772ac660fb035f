export const BURST_CALLS = 15_000;

export const STRATEGIES = ['none', 'ttl', 'xfetch'] as const;
export type Strategy = (typeof STRATEGIES)[number];

/** A bestseller list was computed and stored. Every cause but a miss is an early refresh. */
export interface ListStored {
  type: 'stored';
  strategy: Strategy;
  cause: 'miss' | 'worker' | 'local' | 'takeover';
}

export interface Outcome {
  latencyMs: number;
  /** Why the call failed, if it did. */
  error?: string;
}

export type PodMessage = { type: 'ready' } | ListStored;

export function tellParent(message: PodMessage): void {
  // The callback takes the error of a parent that has just gone.
  process.send?.(message, () => {});
}
