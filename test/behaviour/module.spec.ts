import { jest } from '@jest/globals';
import { getQueueToken } from '@nestjs/bullmq';
import { Inject, Injectable, Module, Scope } from '@nestjs/common';
import { REQUEST } from '@nestjs/core';
import { Test } from '@nestjs/testing';
import { Queue } from 'bullmq';
import { XFETCH_QUEUE, XFetchCached, XFetchCacheModule, XFetchCacheService, XFetchEvict } from 'nestjs-xfetch';
import { ModuleSettings } from '../../libs/xfetch/src/nest/module-settings.js';
import { until } from '../support/waiting.js';
import { counting, REFRESHED_ON_NEXT_READ, subjectOf, useFleet } from './fleet.js';

const fleet = useFleet();
afterEach(() => {
  jest.restoreAllMocks();
  jest.useRealTimers();
});
const silent = { log() {}, warn() {}, error() {} };

describe('with no redis option', () => {
  test('forRoot() is a complete system on REDIS_URL, named after the package', async () => {
    jest.replaceProperty(process, 'env', { REDIS_URL: fleet.server().url });
    const Subject = subjectOf(REFRESHED_ON_NEXT_READ, counting());
    const imports = [XFetchCacheModule.forRoot()];
    const module = await Test.createTestingModule({ imports, providers: [Subject] })
      .setLogger(silent)
      .compile();
    try {
      const cache = (await module.init()).get(XFetchCacheService);
      await until(async () => (await module.get(Subject).read()) && cache.stats()['Subject.read'].workerRefreshes);
      expect(await fleet.client().keys('xf:nestjs-xfetch:*Subject.read*')).not.toEqual([]);
    } finally {
      await module.close();
    }
  });

  test('the default is localhost, except in production', () => {
    jest.replaceProperty(process, 'env', {});
    expect(new ModuleSettings({}).redis).toMatchObject({ options: { host: '127.0.0.1', port: 6379 } });
    process.env.NODE_ENV = 'production';
    expect(() => new ModuleSettings({})).toThrow('production does not fall back to localhost');
  });
});

describe('forRootAsync', () => {
  @Injectable()
  class Config {
    async createXFetchOptions() {
      return { ...fleet.options(), defaults: { ttl: '7s' } };
    }
  }
  @Module({ providers: [Config], exports: [Config] })
  class ConfigModule {}

  test.each([
    ['useFactory', { inject: [Config], useFactory: (config: Config) => config.createXFetchOptions() }],
    ['useClass', { useClass: Config }],
    ['useExisting', { useExisting: Config }],
  ])('takes %s, and is global', async (_, how) => {
    @Injectable()
    class Consumer {
      constructor(readonly cache: XFetchCacheService) {}
    }
    @Module({ providers: [Consumer] })
    class FeatureModule {}
    const imports = [XFetchCacheModule.forRootAsync({ imports: [ConfigModule], ...how }), FeatureModule];
    const module = await Test.createTestingModule({ imports }).setLogger(silent).compile();
    try {
      await (await module.init()).get(Consumer).cache.set('k', 1);
      const { ageMs, expiresInMs } = await (await fleet.start()).cache.inspect('k');
      expect(ageMs! + expiresInMs!).toBe(7000);
    } finally {
      await module.close();
    }
  });
});

test('getQueueToken reaches the queue, where a job has the cache key as its id', async () => {
  const { a } = await fleet.deploy(REFRESHED_ON_NEXT_READ, counting(), { worker: true });
  const queue = a.get<Queue>(getQueueToken(XFETCH_QUEUE));
  expect(queue).toBeInstanceOf(Queue);
  await queue.pause();
  await until(async () => (await a.read(1)) && (await a.inspect(1)).job);
  expect(await queue.getJob((await a.inspect(1)).key)).toMatchObject({ name: 'Subject.read' });
});

describe("redis: false under jest's fake timers", () => {
  async function start(entry: object) {
    jest.useFakeTimers();
    const Subject = subjectOf(entry, counting());
    const app = await fleet.start({ redis: false }, { providers: [Subject] });
    return { ...app, read: () => app.get(Subject).read() };
  }

  test('expires, invalidates and closes', async () => {
    const { read, cache, close } = await start({ ttl: '30s', beta: 0, tags: ['t'] });
    await read();
    jest.advanceTimersByTime(29_999);
    expect(await read()).toBe(1);
    jest.advanceTimersByTime(2);
    expect(await read()).toBe(2);
    expect([await cache.invalidateTags('t'), await read()]).toEqual([true, 3]);
    await close();
  });

  test('refreshes before expiry, so that no read but the first is a miss', async () => {
    const { read, count, close } = await start({ ttl: '10s' });
    for (let ms = 0; ms < 35_000; ms += 10) {
      await read();
      await jest.advanceTimersByTimeAsync(10);
    }
    expect([count('misses'), count('localRefreshes')]).toEqual([1, 3]);
    await close();
  });
});

describe('bad input', () => {
  test.each([
    [{ ttl: '1m' }, /ttl is not an option. The options are redis, namespace/],
    [{ namespace: '' }, /namespace must be a non-empty string, not ''/],
    [{ worker: { concurrency: 0 } }, /worker.concurrency must be .*, not 0/],
    [{ worker: 'false' }, /worker must be .*, not 'false'/],
    [{ queue: { maxWaiting: '10' } }, /queue.maxWaiting must be .*, not '10'/],
    [{ l1: { maxSize: 1 } }, /l1.maxSize is not an option/],
    [{ l1: { maxStaleness: 'never' } }, /l1.maxStaleness must be .*, not 'never'/],
    [{ redisTimeout: 0 }, /redisTimeout must be a duration above 0, not 0/],
    [{ redis: true }, /redis must be a URL or ioredis options, not true/],
    [{ redis: 'http://user:hunter2@cache' }, /redis must be a URL .*, not 'http:\/\/\*\*\*@cache'$/],
    [{ redis: 'redis://user:hun?ter@2@cache/db' }, /not 'redis:\/\/\*\*\*'$/],
    [{ redis: 'tcp://cache?password=hunter2' }, /not 'tcp:\/\/cache\?\*\*\*'$/],
    [{ redis: { host: undefined, port: 1 } }, /redis.host must be a host name, not undefined/],
    [{ context: { capture() {} } }, /context.restore must be a function, not undefined/],
    [{ transactions: true }, /transactions must be false or an object with isActive, not true/],
    [{ types: [undefined] }, /types\[0\] must be a class/],
    [{ telemetry: true }, /telemetry must be .*, not true/],
    [{ defaults: { key: () => 1 } }, /key is not an option/],
  ])('in the module options %j is refused', (options: any, message) => {
    const settings = () => new ModuleSettings({ redis: false, ...options });
    expect(settings).toThrow(/^XFetchCacheModule.forRoot/);
    expect(settings).toThrow(message);
  });

  test.each([
    [{ tll: '1m' }, /tll is not an option. The options are ttl, /],
    [{ beta: -1 }, /beta must be a number from 0 up, not -1/],
    [{ tags: 'a' }, /tags must be an array of strings, not 'a'/],
    [{ tags: [undefined] }, /tags\[0\] must be a string, not undefined/],
    [{ staleIfError: true }, /staleIfError must be a duration.*, not true/],
    [{ staleWhileRevalidate: '5' }, /staleWhileRevalidate must be .*, not '5'/],
    [{ timeout: 0 }, /timeout must be a duration above 0, not 0/],
    [{ readonly: 1 }, /readonly must be true or false, not 1/],
    [{ version: NaN }, /version must be a string or a number, not NaN/],
    [{ key: 'id' }, /key (must be a function, not 'id'|is not an option)/],
    [{ name: '' }, /name (must be a non-empty string|is not an option)/],
    [{ refresh: 'worker' }, /refresh (must be 'queue' or 'local', not 'worker'|is not an option)/],
  ])('in the entry options %j is refused, by the service even on a hit', async (options: any, { source }) => {
    const { cache } = await fleet.start({ redis: false });
    for (let i = 0; i < 2; i++) await cache.getOrCompute('k', () => 1);
    expect(() => subjectOf(options, counting())).toThrow(new RegExp(`^Subject.read: ${source}`));
    await expect(cache.getOrCompute('k', () => 1, options)).rejects.toThrow(new RegExp(`getOrCompute: ${source}`));
  });

  test.each([
    ['getOrCompute', [1, () => 1], 'key must be a string, not 1'],
    ['getOrCompute', ['k', 1], 'loader must be a function, not 1'],
    ['getOrCompute', ['k', () => 1, '30s'], "options must be an object such as { ttl: '30s' }, not '30s'"],
    ['getOrCompute', ['k', () => 1, { signal: {} }], 'signal must be an AbortSignal, not {}'],
    ['getOrComputeMany', [['a', 2], () => 1], 'keys[1] must be a string, not 2'],
    ['get', [undefined], 'key must be a string, not undefined'],
    ['invalidate', [['a']], "keys[0] must be a string, not [ 'a' ]"],
    ['invalidateTags', [undefined], 'tags[0] must be a string, not undefined'],
    [
      'invalidateCall',
      [class Shop {}, 'find'],
      'provider must be an injected instance with cached methods, not the class Shop',
    ],
    ['transaction', [undefined], 'its argument must be a function, not undefined'],
  ])('to %s is a rejection (%#)', async (method, args, message) => {
    const { cache } = await fleet.start({ redis: false });
    await expect((cache as any)[method](...args)).rejects.toThrow(`XFetchCacheService.${method}: ${message}`);
  });

  test('to invalidateCall names a method that is not cached', async () => {
    const { a } = await fleet.deploy({}, counting(), { redis: false });
    await expect(a.cache.invalidateCall(a.subject, 'raed' as any)).rejects.toThrow(
      "method must be a method of Subject with @XFetchCached, not 'raed'",
    );
  });

  test('to @XFetchEvict is refused', () => {
    const decorate = (options: any) => () => {
      class Shop {
        @XFetchEvict(options)
        async save() {}
      }
      return Shop;
    };
    expect(decorate({})).toThrow('Shop.save: options must be an object with tags or keys');
    expect(decorate({ tag: ['a'] })).toThrow('Shop.save: tag is not an option');
  });

  test('such as a method that returns no promise is refused, at once if its type is declared', async () => {
    expect(() => {
      class Sums {
        @(XFetchCached() as MethodDecorator)
        total(): number {
          return 1;
        }
      }
      return Sums;
    }).toThrow('Sums.total: @XFetchCached needs a method that returns a promise');

    class Untyped {
      @(XFetchCached() as MethodDecorator)
      total() {
        return 1;
      }
    }
    const { get } = await fleet.start({ redis: false }, { providers: [Untyped] });
    await expect(get(Untyped).total()).rejects.toThrow('Untyped.total: @XFetchCached needs a method that returns');
  });
});

describe('boot is refused', () => {
  const boot = (metadata: object) => fleet.start({ redis: false }, metadata);

  test.each([
    ['request-scoped', Scope.REQUEST],
    ['transient', Scope.TRANSIENT],
  ])('for a %s provider', async (name, scope) => {
    const Subject = subjectOf({}, counting());
    await expect(boot({ providers: [{ provide: Subject, useClass: Subject, scope }] })).rejects.toThrow(
      new RegExp(`^Subject.read: .* which is ${name}.*context option$`),
    );
  });

  test('for a provider that depends on the request', async () => {
    @Injectable()
    class Orders {
      constructor(@Inject(REQUEST) readonly request: unknown) {}
      @XFetchCached()
      async mine() {}
    }
    await expect(boot({ providers: [Orders] })).rejects.toThrow(/^Orders.mine: .*depends on a provider that is/);
  });

  test('for two methods of one name', async () => {
    const [first, second] = [subjectOf({}, counting()), subjectOf({}, counting())];
    await expect(boot({ providers: [first, second] })).rejects.toThrow("Two cached methods are named 'Subject.read'");
  });

  test('for a second forRoot', async () => {
    await expect(boot({ imports: [XFetchCacheModule.forRoot({ redis: false })] })).rejects.toThrow('more than once');
  });
});
