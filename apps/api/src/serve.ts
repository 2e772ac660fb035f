import type { INestApplication, Type } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { listenHost, serveMetrics, wholeSetting } from '../../../libs/catalogue/src/index.js';

export async function serve(module: Type): Promise<INestApplication> {
  await serveMetrics(9464);
  const app = await NestFactory.create(module, new FastifyAdapter());
  // As a container's first process, Node ignores the signal that Nest would otherwise send itself to exit.
  app.enableShutdownHooks(['SIGTERM', 'SIGINT'], { useProcessExit: true });
  await app.listen(wholeSetting('PORT', 3000), listenHost());
  return app;
}
