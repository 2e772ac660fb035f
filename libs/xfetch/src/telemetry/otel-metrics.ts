import type { Attributes, BatchObservableResult, Meter } from '@opentelemetry/api';
import type { Counters } from '../core/events.js';
import type { Observed } from './telemetry.js';

const SECONDS = [0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60];

/** Each metric with its description, and the counters behind it. */
const COUNTERS: Record<string, [string, Partial<Record<keyof Counters, Attributes>>]> = {
  'xfetch.hits': ['Reads that the cache answered', { l1Hits: { tier: 'l1' }, l2Hits: { tier: 'l2' } }],
  'xfetch.misses': ['Loads that a reader waited for', { misses: {} }],
  'xfetch.joined': ["Calls that shared another call's read or load", { joined: {} }],
  'xfetch.refreshes': [
    'Refreshes, by where they ran',
    { workerRefreshes: { cause: 'worker' }, localRefreshes: { cause: 'local' }, takeovers: { cause: 'takeover' } },
  ],
  'xfetch.late_refreshes': ['Refreshes that had not ended when their entry expired', { lateRefreshes: {} }],
  'xfetch.stale_serves': ['Expired values that were served', { staleServes: {} }],
  'xfetch.errors': ['Loads that failed or timed out', { errors: {} }],
};

/** Counters are read when they are collected, so a hit costs nothing more. Returns the function that stops it all. */
export function recordMetrics(meter: Meter, cache: Observed): () => void {
  const counters = Object.entries(COUNTERS).map(([name, [description, fields]]) => ({
    instrument: meter.createObservableCounter(name, { description }),
    fields: Object.entries(fields) as [keyof Counters, Attributes][],
  }));
  const degraded = meter.createObservableGauge('xfetch.degraded', {
    description: '1 while Redis, the channel or every worker is away',
  });
  const held = meter.createObservableGauge('xfetch.held_invalidations', {
    description: 'Invalidations that are waiting for Redis',
  });
  const observables = [degraded, held, ...counters.map(({ instrument }) => instrument)];

  const observe = (result: BatchObservableResult): void => {
    const health = cache.health();
    result.observe(degraded, Number(health.status === 'degraded'));
    result.observe(held, health.heldInvalidations);
    for (const [name, stats] of Object.entries(cache.stats())) {
      for (const { instrument, fields } of counters) {
        for (const [field, attributes] of fields) result.observe(instrument, stats[field], { name, ...attributes });
      }
    }
  };
  meter.addBatchObservableCallback(observe, observables);

  const inSeconds = { unit: 's', advice: { explicitBucketBoundaries: SECONDS } };
  const compute = meter.createHistogram('xfetch.compute.duration', { ...inSeconds, description: 'Time in the origin' });
  const wait = meter.createHistogram('xfetch.queue.wait', { ...inSeconds, description: 'Time before a refresh began' });
  const stopListening = cache.events.on('load', ({ name, cause, computeMs, queueWaitMs }) => {
    compute.record(computeMs / 1000, { name, cause });
    if (cause !== 'miss') wait.record(queueWaitMs / 1000, { name, cause });
  });

  return () => {
    stopListening();
    meter.removeBatchObservableCallback(observe, observables);
  };
}
