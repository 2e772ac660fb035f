// The one program that needs the optional peer.
import { openTelemetry } from 'nestjs-xfetch/otel';
import { startPod } from './pod.js';
import { Prices } from './prices.js';

async function main(): Promise<void> {
  const app = await startPod({ redis: false, telemetry: openTelemetry() });
  const { id } = await app.get(Prices).find(7);
  await app.close();
  console.log(`loaded price ${id} in a span`);
}

void main();
