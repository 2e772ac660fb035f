import { metrics } from '@opentelemetry/api';
import { PrometheusExporter } from '@opentelemetry/exporter-prometheus';
import { MeterProvider } from '@opentelemetry/sdk-metrics';
import { listenHost, wholeSetting } from './settings.js';

/** Serves /metrics on a port of its own. Call it before creating the app, whose cache takes the global meter. */
export function serveMetrics(defaultPort: number): Promise<void> {
  return new Promise((resolve, reject) => {
    const address = { host: listenHost(), port: wholeSetting('METRICS_PORT', defaultPort) };
    const exporter = new PrometheusExporter(address, (error) => (error ? reject(error) : resolve()));
    metrics.setGlobalMeterProvider(new MeterProvider({ readers: [exporter] }));
  });
}
