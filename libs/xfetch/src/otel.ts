import { type MeterProvider, metrics, trace, type TracerProvider } from '@opentelemetry/api';
import { recordMetrics } from './telemetry/otel-metrics.js';
import { traceLoads } from './telemetry/otel-spans.js';
import type { Telemetry } from './telemetry/telemetry.js';

const SCOPE = 'nestjs-xfetch';

export interface OpenTelemetryOptions {
  /** By default the global one, which must be set before the app is created. */
  meterProvider?: MeterProvider;
  tracerProvider?: TracerProvider;
}

/** Metrics and spans, for the module's `telemetry` option. None holds a key, an argument or a value. */
export function openTelemetry({ meterProvider, tracerProvider }: OpenTelemetryOptions = {}): Telemetry {
  return {
    attach: (cache) => ({
      ...traceLoads((tracerProvider ?? trace).getTracer(SCOPE)),
      detach: recordMetrics((meterProvider ?? metrics).getMeter(SCOPE), cache),
    }),
  };
}
