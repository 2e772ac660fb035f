import { jest } from '@jest/globals';
import { forwardRef, Inject, Injectable, Module, Scope } from '@nestjs/common';
import { LazyModuleLoader } from '@nestjs/core';
import { Test } from '@nestjs/testing';
import { XFetchCached, XFetchCacheModule, XFetchEvict } from 'nestjs-xfetch';
import { counting, subjectOf, useFleet } from './fleet.js';

const fleet = useFleet();
const twice = async (read: () => Promise<unknown>) => [await read(), await read()];
const silent = { log() {}, warn() {}, error() {} };

test.each([
  ['useClass', (type: any) => ({ useClass: type })],
  ['useFactory', (type: any) => ({ useFactory: async () => new type() })],
  ['useValue', (type: any) => ({ useValue: new type() })],
  ['a factory that gives a Proxy', (type: any) => ({ useFactory: () => new Proxy(new type(), {}) })],
  ['a subclass', (type: any) => ({ useClass: class extends type {} })],
])('a provider made by %s is cached, also through an alias', async (_, how) => {
  const providers = [
    { provide: 'alias', useExisting: 'shop' },
    { provide: 'shop', ...how(subjectOf({}, counting())) },
  ];
  const { get, cache } = await fleet.start({}, { providers });
  expect([await get('shop').read(), await get('alias').read()]).toEqual([1, 1]);
  await cache.invalidateCall(get('alias'), 'read');
  expect([await get('shop').read(), cache.stats()['shop.read'].misses]).toEqual([2, 2]);
});

test('subclasses of one base have their own entries, and an override can call super', async () => {
  const load = counting();
  class Base {
    @XFetchCached()
    async find(): Promise<unknown> {
      return load();
    }
  }
  class Cats extends Base {}
  class Dogs extends Base {
    @XFetchCached()
    override async find() {
      return `dog ${String(await super.find())}`;
    }
  }
  const { get, cache } = await fleet.start({}, { providers: [Cats, Dogs] });
  expect(await twice(() => get(Cats).find())).toEqual([1, 1]);
  expect(await twice(() => get(Dogs).find())).toEqual(['dog 2', 'dog 2']);
  await cache.invalidateCall(get(Dogs), 'find');
  expect([await get(Cats).find(), await get(Dogs).find()]).toEqual([1, 'dog 3']);
});

test('a call on this, on a Proxy of the instance, or from a circular dependency shares the entry', async () => {
  const load = counting();
  @Injectable()
  class Shop {
    constructor(@Inject(forwardRef(() => 'front')) readonly front: any) {}
    @XFetchCached()
    async cached() {
      return load();
    }
    plain() {
      return this.cached();
    }
  }
  @Injectable()
  class Front {
    constructor(@Inject(forwardRef(() => Shop)) readonly shop: any) {}
  }
  const { get } = await fleet.start({}, { providers: [Shop, { provide: 'front', useClass: Front }] });
  for (const shop of [new Proxy(get(Shop), {}), get(Shop), get('front').shop]) {
    expect([await shop.plain(), await shop.cached()]).toEqual([1, 1]);
  }
});

test("an object derived from the instance has state of its own, and so none of the instance's entries", async () => {
  class Shop {
    tenant = 'acme';
    @XFetchCached()
    async name() {
      return this.tenant;
    }
    @XFetchEvict({ keys: ['k'] })
    async save() {}
  }
  const { get, cache } = await fleet.start({}, { providers: [Shop] });
  const derived: Shop = Object.assign(Object.create(get(Shop)), { tenant: 'globex' });
  expect([await derived.name(), await get(Shop).name(), await derived.name()]).toEqual(['globex', 'acme', 'globex']);
  await cache.set('k', 1);
  await derived.save();
  expect(await cache.get('k')).toBeUndefined();
});

test('a lazily loaded module is cached', async () => {
  const Subject = subjectOf({}, counting());
  @Module({ providers: [Subject] })
  class LazyModule {}
  const { get } = await fleet.start();
  const subject = (await get(LazyModuleLoader).load(() => LazyModule)).get(Subject);
  expect(await twice(() => subject.read())).toEqual([1, 1]);
});

test('a factory in a lazily loaded module is cached, and evicts', async () => {
  const load = counting();
  class Shop {
    @XFetchCached()
    async read() {
      return load();
    }
    @XFetchEvict({ keys: ['k'] })
    async save() {}
  }
  @Module({ providers: [{ provide: Shop, useFactory: () => new Shop() }] })
  class LazyModule {}
  const { get, cache } = await fleet.start();
  const shop = (await get(LazyModuleLoader).load(() => LazyModule)).get(Shop);
  await cache.set('k', 1);
  await shop.save();
  expect(await cache.get('k')).toBeUndefined();
  expect(await twice(() => shop.read())).toEqual([1, 1]);
});

test('a call in onModuleInit is cached, in Redis too', async () => {
  const load = counting();
  @Injectable()
  class Warmer {
    @XFetchCached()
    async read() {
      return load();
    }
    async onModuleInit() {
      await this.read();
    }
  }
  @Module({ providers: [Warmer] })
  class FeatureModule {}
  for (let pod = 0; pod < 2; pod++) await fleet.start({}, { imports: [FeatureModule] });
  expect(load).toHaveBeenCalledTimes(1);
});

test('a provider that forRootAsync depends on can read and evict before there is a cache', async () => {
  const load = counting();
  @Injectable()
  class Settings {
    @XFetchCached()
    async read() {
      return load();
    }
    @XFetchEvict({ keys: ['k'] })
    async migrate() {}
  }
  @Module({ providers: [Settings], exports: [Settings] })
  class SettingsModule {}
  const other = await fleet.start({ l1: false });
  await other.cache.set('k', 1);
  const useFactory = (settings: Settings) => Promise.all([settings.read(), settings.migrate()]).then(fleet.options);
  const imports = [XFetchCacheModule.forRootAsync({ imports: [SettingsModule], inject: [Settings], useFactory })];
  const module = await Test.createTestingModule({ imports }).setLogger(silent).compile();
  try {
    await module.init();
    expect(await other.cache.get('k')).toBeUndefined();
    expect(await twice(() => module.get(Settings).read())).toEqual([2, 2]);
  } finally {
    await module.close();
  }
});

test('two apps in one process keep their own caches, and one outlives the other', async () => {
  const Subject = subjectOf({}, counting());
  const start = () => fleet.start({ redis: false }, { providers: [Subject] });
  const [a, b] = [await start(), await start()];
  expect(await twice(async () => [await a.get(Subject).read(), await b.get(Subject).read()])).toEqual(
    Array(2).fill([1, 2]),
  );
  await a.close();
  expect(await b.get(Subject).read()).toBe(2);
});

test('an instance that one app after another is given belongs to the latest', async () => {
  const useValue = new (subjectOf({}, counting()))();
  for (const expected of [1, 2]) {
    const { close } = await fleet.start({ redis: false }, { providers: [{ provide: 'shop', useValue }] });
    expect(await twice(() => useValue.read())).toEqual([expected, expected]);
    await close();
  }
});

test('an instance made with a plain new still evicts', async () => {
  class Writer {
    @XFetchEvict({ keys: ['k'] })
    async save() {}
  }
  const { cache } = await fleet.start();
  await cache.set('k', 1);
  await new Writer().save();
  expect(await cache.get('k')).toBeUndefined();
});

test('an instance made with a plain new passes through, with one warning', async () => {
  const Subject = subjectOf({}, counting());
  const { logs, get } = await fleet.start({}, { providers: [Subject] });
  await get(Subject).read();
  expect(await twice(() => new Subject().read())).toEqual([2, 3]);
  expect(logs.filter(({ message }) => message.includes('Subject.read: @XFetchCached does nothing'))).toHaveLength(1);
});

test.each([
  ['no mocker', undefined],
  ['a mocker', () => new Proxy({}, { get: (_, name) => (name === 'then' ? undefined : jest.fn()) })],
])('a testing module without the cache and with %s passes through', async (_, mocker) => {
  const Subject = subjectOf({}, counting());
  const builder = Test.createTestingModule({ providers: [Subject] }).setLogger(silent);
  const module = await (mocker ? builder.useMocker(mocker) : builder).compile();
  expect(await twice(() => module.get(Subject).read())).toEqual([1, 2]);
});

test('a testing module caches without init', async () => {
  const Subject = subjectOf({}, counting());
  const imports = [XFetchCacheModule.forRoot({ redis: false })];
  const module = await Test.createTestingModule({ imports, providers: [Subject] }).compile();
  expect(await twice(() => module.get(Subject).read())).toEqual([1, 1]);
  await module.close();
});

describe('a request-scoped provider', () => {
  class Writer {
    @XFetchEvict({ keys: ['k'] })
    async save() {}
  }
  test.each([
    ['useClass', { useClass: Writer }],
    ['useFactory', { useFactory: () => new Writer() }],
  ])('made by %s can evict', async (_, how) => {
    const { module, cache } = await fleet.start({}, { providers: [{ provide: Writer, scope: Scope.REQUEST, ...how }] });
    await cache.set('k', 1);
    await (await module.resolve(Writer)).save();
    expect(await cache.get('k')).toBeUndefined();
  });
});

test('a decorator that wraps the method is cached with it when below, and runs on every call when above', async () => {
  const ran: string[] = [];
  const Logged = (label: string) => (_: object, __: string, descriptor: PropertyDescriptor) => {
    const inner = descriptor.value;
    descriptor.value = function () {
      ran.push(label);
      return inner.call(this);
    };
  };
  class Shop {
    @Logged('above')
    @XFetchCached()
    @Logged('below')
    async read() {}
  }
  const { get } = await fleet.start({}, { providers: [Shop] });
  for (let i = 0; i < 2; i++) await get(Shop).read();
  expect(ran).toEqual(['above', 'below', 'above']);
});
