// One Nest pod on Fastify. Each variant answers GET /products/:id with the same row.
import 'reflect-metadata';
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { setTimeout as sleep } from 'node:timers/promises';
import { Controller, Get, Injectable, Module, type ModuleMetadata, Param, UseInterceptors } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { namespaceOf } from '../subjects/registry.js';
import { type Row, row } from '../values.js';

const TTL_MS = 1000;
const ORIGIN_MS = 5;
let loads = 0;

async function load(id: string): Promise<Row> {
  loads++;
  await sleep(ORIGIN_MS);
  return row(Number(id));
}

async function constant(): Promise<ModuleMetadata> {
  const product = row(1);
  @Controller('products')
  class Products {
    @Get(':id')
    find(@Param('id') _id: string): Row {
      return product;
    }
  }
  return { controllers: [Products] };
}

async function interceptor(): Promise<ModuleMetadata> {
  const { CacheInterceptor, CacheModule } = await import('@nestjs/cache-manager');
  const { Keyv } = await import('keyv');
  // cache-manager's default store, less the key prefix.
  const store = Object.assign(new Keyv({ useKeyPrefix: false }), { serialize: undefined, deserialize: undefined });
  @Controller('products')
  @UseInterceptors(CacheInterceptor)
  class Products {
    @Get(':id')
    find(@Param('id') id: string): Promise<Row> {
      return load(id);
    }
  }
  return { imports: [CacheModule.register({ ttl: TTL_MS, stores: [store] })], controllers: [Products] };
}

async function xfetch(redis: string, readonly: boolean): Promise<ModuleMetadata> {
  const { XFetchCached, XFetchCacheModule } = await import('../../../dist/esm/index.js');
  @Injectable()
  class Catalogue {
    @XFetchCached({ ttl: TTL_MS, readonly })
    async find(id: string): Promise<Row> {
      return load(id);
    }
  }
  @Controller('products')
  class Products {
    constructor(private readonly catalogue: Catalogue) {}

    @Get(':id')
    find(@Param('id') id: string): Promise<Row> {
      return this.catalogue.find(id);
    }
  }
  const cache = XFetchCacheModule.forRoot({ redis, namespace: namespaceOf(`readonly ${readonly}`) });
  return { imports: [cache], providers: [Catalogue], controllers: [Products] };
}

const VARIANTS = {
  'constant handler': constant,
  "Nest's interceptor": interceptor,
  xfetch: (redis: string) => xfetch(redis, false),
  'xfetch, readonly': (redis: string) => xfetch(redis, true),
};

export type Variant = keyof typeof VARIANTS;

/** Starts the pod and gives the URL of its route. */
export async function listen(variant: Variant, redisUrl: string): Promise<string> {
  for (const name of ['@nestjs/common', '@nestjs/core']) {
    const [fromBench, fromLibrary] = ['../../', '../../../'].map((folder) =>
      createRequire(new URL(folder, import.meta.url)).resolve(name),
    );
    assert.equal(fromBench, fromLibrary, `bench/node_modules holds a second ${name}`);
  }
  @Module(await VARIANTS[variant](redisUrl))
  class PodModule {}
  const app = await NestFactory.create(PodModule, new FastifyAdapter(), {
    logger: ['error', 'warn'],
    abortOnError: false,
  });
  await app.listen(0, '127.0.0.1');
  return `${await app.getUrl()}/products/1`;
}

export function originCalls(): number {
  return loads;
}
