import 'reflect-metadata';
import { Injectable, Module, type Type } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { XFetchCached, XFetchCacheModule, XFetchCacheService } from '../../../dist/esm/index.js';
import { type Call, KEYS, tenant } from '../keys.js';
import { type Cache, keyBuilder, type Method, type Setup, type Subject, tagsOf, TTL_MS } from './subject.js';

export type ModuleOptions = NonNullable<Parameters<typeof XFetchCacheModule.forRoot>[0]>;
type Counter = keyof ReturnType<XFetchCacheService['stats']>[string];

export interface Pod<Provider> {
  provider: Provider;
  cache: XFetchCacheService;
}

/** Boots a Nest application around one provider. */
export async function boot<Provider>(type: Type<Provider>, options: ModuleOptions): Promise<Pod<Provider>> {
  @Module({ imports: [XFetchCacheModule.forRoot(options)], providers: [type] })
  class PodModule {}
  const app = await NestFactory.createApplicationContext(PodModule, { logger: ['error', 'warn'], abortOnError: false });
  return { provider: app.get(type), cache: app.get(XFetchCacheService) };
}

/** The sum of some counters over all names. */
export function total(cache: XFetchCacheService, ...counters: Counter[]): number {
  return Object.values(cache.stats())
    .flatMap((stats) => counters.map((counter) => stats[counter]))
    .reduce((sum, count) => sum + count, 0);
}

interface Variant {
  through: 'decorator' | 'service';
  readonly?: boolean;
  /** Keeps L1 on in the Redis tier, as the default settings do. */
  keepL1?: boolean;
}

async function open(variant: Variant, setup: Setup, methods: Method[]): Promise<Cache> {
  const { readonly = false } = variant;

  @Injectable()
  class Catalogue {}
  for (const method of variant.through === 'decorator' ? methods : []) {
    const tags = method.tags && { tags: (_: unknown, ...args: unknown[]) => tagsOf(method, ...args) };
    const descriptor = { value: method.load, writable: true, configurable: true };
    const decorators = [
      XFetchCached({ ttl: TTL_MS, readonly, ...tags }),
      Reflect.metadata('design:paramtypes', KEYS[method.key].parameterTypes),
      Reflect.metadata('design:returntype', Promise),
    ] as MethodDecorator[];
    // What TypeScript emits for a decorated method.
    Object.defineProperty(Catalogue.prototype, method.name, descriptor);
    const decorated = Reflect.decorate(decorators, Catalogue.prototype, method.name, descriptor);
    Object.defineProperty(Catalogue.prototype, method.name, decorated);
  }

  const { provider, cache } = await boot(Catalogue, {
    redis: setup.redisUrl,
    namespace: setup.namespace,
    ...(setup.tier === 'redis' && !variant.keepL1 && { l1: false }),
    ...(setup.context && {
      context: { capture: () => tenant.getStore(), restore: (value, run) => tenant.run(value as string, run) },
    }),
  });

  const throughService = (method: Method): Call => {
    const toKey = keyBuilder({ ...setup, context: false }, method, true);
    return method.tags
      ? (a, b, c) =>
          cache.getOrCompute(toKey(a, b, c), () => method.load(a, b, c), {
            ttl: TTL_MS,
            readonly,
            tags: tagsOf(method, a, b, c),
          })
      : (a, b, c) => cache.getOrCompute(toKey(a, b, c), () => method.load(a, b, c), { ttl: TTL_MS, readonly });
  };
  const throughDecorator = ({ name }: Method): Call => (provider as Record<string, Call>)[name].bind(provider);
  return {
    calls: methods.map(variant.through === 'service' ? throughService : throughDecorator),
    redisHits: () => total(cache, 'l2Hits'),
  };
}

export function xfetch(variant: Variant): Subject {
  return {
    hit: variant.readonly ? 'shared' : 'copy',
    tags: true,
    faithful: true,
    open: (setup, methods) => open(variant, setup, methods),
  };
}
