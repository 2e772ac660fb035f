import { type INestApplicationContext, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { XFetchCacheModule, type XFetchOptions } from 'nestjs-xfetch';
import { Prices } from './prices.js';

export function startPod(options: XFetchOptions): Promise<INestApplicationContext> {
  @Module({ imports: [XFetchCacheModule.forRoot(options)], providers: [Prices] })
  class AppModule {}
  return NestFactory.createApplicationContext(AppModule, { logger: ['warn', 'error'] });
}

/** Fails the process if a timer or a socket keeps it alive after the app has closed. */
export async function stopPod(app: INestApplicationContext): Promise<void> {
  await app.close();
  setTimeout(() => {
    throw new Error(`Still alive after app.close(), with ${process.getActiveResourcesInfo().join(', ')}`);
  }, 3000).unref();
}
