import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import type { Teardown } from '../stack/teardown.js';
import { ControlRoom } from './control-room.js';
import { LiveController } from './live.controller.js';
import { OwnPageGuard } from './own-page.guard.js';

@Module({ controllers: [LiveController] })
class LiveModule {}

/** Serves the live page on loopback, and gives its address. */
export async function servePage(room: ControlRoom, port: number, teardown: Teardown): Promise<string> {
  const module = { module: LiveModule, providers: [{ provide: ControlRoom, useValue: room }] };
  const adapter = new FastifyAdapter({ forceCloseConnections: true });
  const app = await NestFactory.create(module, adapter, { logger: ['warn'], abortOnError: false });
  teardown.add(() => app.close());
  await app.useGlobalGuards(new OwnPageGuard()).listen(port, '127.0.0.1');
  return `http://127.0.0.1:${port}`;
}
