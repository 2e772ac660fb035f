import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { wholeSetting } from '../../libs/catalogue/src/index.js';
import { freePort } from '../servers/index.js';
import { ControlRoom } from './live/control-room.js';
import { LiveController } from './live/live.controller.js';
import { OwnPageGuard } from './live/own-page.guard.js';
import { HOT_CATEGORY } from './load.js';
import { run } from './stack/run.js';
import { startStack } from './stack/stack.js';

@Module({ controllers: [LiveController] })
class LiveModule {}

await run(async (teardown, signal) => {
  const port = wholeSetting('PORT', await freePort());
  const stack = await startStack(teardown, console.log);
  const room = new ControlRoom(stack);

  const module = { module: LiveModule, providers: [{ provide: ControlRoom, useValue: room }] };
  const adapter = new FastifyAdapter({ forceCloseConnections: true });
  const app = await NestFactory.create(module, adapter, { logger: ['warn', 'error'], abortOnError: false });
  teardown.add(() => app.close());
  await app.useGlobalGuards(new OwnPageGuard()).listen(port, '127.0.0.1');

  console.log();
  for (const [index, { url, metricsUrl }] of stack.apis.entries()) {
    console.log(`API pod ${index + 1}   ${url}/bestsellers/${HOT_CATEGORY}   ${metricsUrl}`);
  }
  if (stack.worker) console.log(`Worker pod  ${stack.worker.metricsUrl}`);
  console.log(`\nLive page   http://127.0.0.1:${port}   (Ctrl-C stops everything)`);
  await room.record(signal);
  console.log('\nStopping...');
});
