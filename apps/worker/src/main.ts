import { NestFactory } from '@nestjs/core';
import { serveMetrics } from '../../../libs/catalogue/src/index.js';
import { WorkerModule } from './worker.module.js';

await serveMetrics(9465);
export const app = await NestFactory.createApplicationContext(WorkerModule);
// As a container's first process, Node ignores the signal that Nest would otherwise send itself to exit.
app.enableShutdownHooks(['SIGTERM', 'SIGINT'], { useProcessExit: true });
