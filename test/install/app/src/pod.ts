import { type INestApplicationContext, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { XFetchCacheModule, type XFetchOptions } from 'nestjs-xfetch';
import { Prices } from './prices.js';

export function startPod(options: XFetchOptions): Promise<INestApplicationContext> {
  @Module({ imports: [XFetchCacheModule.forRoot(options)], providers: [Prices] })
  class AppModule {}
  return NestFactory.createApplicationContext(AppModule, { logger: ['warn', 'error'] });
}
