import type { Counters, Events, Tracer } from '../core/events.js';

export interface Health {
  /** A degraded pod still answers every call. */
  status: 'up' | 'degraded';
  redis: 'up' | 'down' | 'off';
  /** The subscription that brings other pods' news at once. */
  channel: 'up' | 'down' | 'off';
  /** In the whole namespace. */
  workers: 'alive' | 'none' | 'unknown' | 'off';
  /** Invalidations that are waiting for Redis. */
  heldInvalidations: number;
}

/** What telemetry can see of a cache. */
export interface Observed {
  readonly events: Events;
  stats(): Record<string, Counters>;
  health(): Health;
}

export interface Instrumentation extends Tracer {
  detach(): void;
}

/** The value of the `telemetry` option. */
export interface Telemetry {
  attach(cache: Observed): Instrumentation;
}
