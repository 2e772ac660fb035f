import { inspect } from 'node:util';
import { Decimal } from 'decimal.js';
import fc from 'fast-check';
import mongoose from 'mongoose';
import pg from 'pg';
import { Column, DataSource, Entity, ManyToOne, OneToMany, PrimaryGeneratedColumn, type Relation } from 'typeorm';
import type { CachedOptions, TypeOption } from 'nestjs-xfetch';
import { startPostgres } from '../../scripts/servers/index.js';
import { arbitraryClasses, arbitraryValue, Dog, objectsIn, portrait } from '../support/arbitrary-value.js';
import { until } from '../support/waiting.js';
import { type Load, pauseNext, REFRESHED_ON_NEXT_READ, useFleet } from './fleet.js';

const fleet = useFleet();

/** Gives a function that reads what `make` returns on each path, and checks that it did take that path. */
async function fourPaths(types: TypeOption[] = [], options: CachedOptions = {}) {
  let make: Load;
  let refreshable = false;
  const ttl = () => (refreshable ? 1 : '1m');
  const entry = { ...REFRESHED_ON_NEXT_READ, ...options, ttl };
  const { a, b, worker } = await fleet.deploy(entry, () => make(), { worker: true, types });
  let id = 0;
  const by = async (pod: typeof a, counter: Parameters<typeof a.count>[0]) => {
    const before = pod.count(counter);
    const value = await pod.read(id);
    expect(pod.count(counter)).toBe(before + 1);
    return value;
  };

  return async (given: Load) => {
    make = given;
    id++;
    const seen = [await by(a, 'misses'), await by(a, 'l1Hits'), await by(a, 'l1Hits'), await by(b, 'l2Hits')];
    id++;
    refreshable = true;
    await a.read(id);
    refreshable = false;
    await a.expiry(id);
    await a.read(id);
    await until(async () => (await a.inspect(id)).expiresInMs! > 0);
    expect(worker.count('workerRefreshes')).toBe(id / 2);
    return [...seen, await by(a, 'l1Hits')];
  };
}

describe("on a miss, in L1, in L2 and after a worker's refresh", () => {
  test.each([false, true])('any supported value is the same, with readonly %p', async (readonly) => {
    const onEachPath = await fourPaths(arbitraryClasses, { readonly });
    const property = fc.asyncProperty(arbitraryValue, async (value) => {
      const expected = portrait(value);
      const seen = await onEachPath(() => value);
      for (const one of seen) expect(portrait(one)).toEqual(expected);
      const objects = readonly ? [] : seen.flatMap((one) => [...objectsIn(one)]);
      expect(new Set(objects).size).toBe(objects.length);
    });
    await fc.assert(property, { seed: readonly ? 7 : 3, numRuns: 100 });
  });

  test('a nested Date, a BigInt and a Buffer of all 256 bytes are the same', async () => {
    const make = () => ({ at: [{ on: new Date(5) }], n: 2n ** 70n, bytes: Buffer.from([...Array(256).keys()]) });
    for (const value of await (await fourPaths())(make)) expect(portrait(value)).toEqual(portrait(make()));
  });

  test('TypeORM entities are instances with their relations, with no set-up', async () => {
    @Entity()
    class Author {
      @PrimaryGeneratedColumn() id!: number;
      @Column('timestamptz') joinedAt!: Date;
      @OneToMany(() => Post, (post) => post.author, { cascade: true }) posts!: Relation<Post>[];
    }
    @Entity()
    class Post {
      @PrimaryGeneratedColumn() id!: number;
      @Column('text') title!: string;
      @ManyToOne(() => Author, (author) => author.posts) author!: Relation<Author>;
    }
    const server = await startPostgres();
    const entities = [Author, Post];
    const source = new DataSource({ type: 'postgres', driver: pg, url: server.url, entities, synchronize: true });
    try {
      const authors = (await source.initialize()).getRepository(Author);
      await authors.save(authors.create({ joinedAt: new Date(1000), posts: [{ title: 'One' }, { title: 'Two' }] }));
      const find = () => authors.findOneOrFail({ where: { id: 1 }, relations: { posts: { author: true } } });
      const expected = portrait(await find());

      const { a, b, load } = await fleet.deploy({}, find);
      // B has not met the classes, so its first read is a miss. That teaches it them for every other key.
      const seen = [await a.read(1), await a.read(1), await b.read(1), await a.read(2), await b.read(2)];
      expect([load.mock.calls.length, b.count('l2Hits')]).toEqual([3, 1]);
      seen.push(...(await (await fourPaths(entities, { name: 'listed' }))(find)));
      for (const author of seen) expect(portrait(author)).toEqual(expected);

      seen[1].posts[0].title = 'Edited';
      await authors.save(seen[1]);
      expect(await source.getRepository(Post).countBy({ title: 'Edited' })).toBe(1);
    } finally {
      if (source.isInitialized) await source.destroy();
      await server.stop();
    }
  });

  test('a listed Decimal keeps every digit', async () => {
    const onEachPath = await fourPaths([
      { type: Decimal, encode: (value: Decimal) => value.toJSON(), decode: (text: string) => new Decimal(text) },
    ]);
    const make = () => ({ price: new Decimal('0.1000000000000000000000000001') });
    for (const value of await onEachPath(make)) expect(value.price).toStrictEqual(make().price);
  });

  const { ObjectId } = mongoose.Types;
  const Cat = mongoose.model('Cat', new mongoose.Schema({ name: String, born: Date, toys: [{ label: String }] }));
  const cat = new Cat({ name: 'Tom', born: new Date(1), toys: [{ label: 'ball' }] });

  test('a lean Mongoose result keeps its ObjectIds', async () => {
    const onEachPath = await fourPaths([
      { type: ObjectId, encode: (id: any) => id.toHexString(), decode: (hex: string) => new ObjectId(hex) },
    ]);
    const lean = () => mongoose.mongo.BSON.deserialize(mongoose.mongo.BSON.serialize(cat.toObject()));
    for (const value of await onEachPath(lean)) {
      expect(value).toEqual(lean());
      expect(value.toys[0]._id).toBeInstanceOf(ObjectId);
    }
  });

  test('a Mongoose document is uncached, each caller has its own, and one log line names the fix', async () => {
    const { a, b } = await fleet.deploy({}, () => Cat.hydrate(cat.toObject()));
    const seen = [...(await Promise.all([a.read(), a.read(), b.read()])), await a.read()];
    expect(new Set(seen).size).toBe(4);
    for (const one of seen) expect(one).toBeInstanceOf(Cat);
    const errors = b.logs.filter(({ level }) => level === 'error').map(({ message }) => message);
    expect(errors).toEqual(Array(2).fill(expect.stringMatching(/Subject.read.*Mongoose document. Use lean\(\)/)));
  });
});

test.each([0, false, '', null, NaN, undefined])('%p is loaded once for two pods', async (value) => {
  const { a, b, load } = await fleet.deploy({}, () => value);
  for (const pod of [a, a, b, b]) expect(await pod.read()).toBe(value);
  for (const pod of [a, a, b, b]) expect(await pod.cache.getOrCompute('k', load)).toBe(value);
  expect(load).toHaveBeenCalledTimes(2);
  expect(await b.cache.get('k')).toStrictEqual({ value });
});

test('when the first caller, a concurrent one or a later one edits the result, nobody else sees it', async () => {
  const make = () => ({ list: [3, 1, 2], at: new Date(1), tags: new Set(['a']), bytes: Buffer.from('a') });
  const { a, b, load } = await fleet.deploy({}, make);
  const edit = (value: ReturnType<typeof make>) => {
    expect(portrait(value)).toEqual(portrait(make()));
    value.list.sort((x, y) => x - y);
    value.at.setTime(2);
    value.tags.clear();
    value.bytes.fill(0);
  };
  const paused = pauseNext(load);
  const concurrent = [a, a, a].map((pod) => pod.read().then(edit));
  await paused.begun;
  concurrent.push(...[b, b].map((pod) => pod.read().then(edit)));
  paused.finish(make());
  await Promise.all(concurrent);
  for (const pod of [a, a, b, b]) edit(await pod.read());
  expect(load).toHaveBeenCalledTimes(1);

  const given = make();
  const setting = a.cache.set('k', given);
  edit(given);
  await setting;
  for (const pod of [a, a, a, b]) edit((await pod.cache.get<any>('k'))!.value);
});

describe('readonly', () => {
  test("shares one frozen value, and leaves the origin's own object alone", async () => {
    const own = { list: [1], at: new Date(1), byId: new Map([[1, { n: 1 }]]) };
    const { a, b } = await fleet.deploy({ readonly: true }, () => own);
    const seen = [await a.read(), await a.read(), await a.read(), await b.read(), await b.read()];
    expect(new Set(seen).size).toBe(2);
    for (const value of seen) {
      expect(() => value.list.push(2)).toThrow('not extensible');
      expect(() => (value.byId.get(1).n = 2)).toThrow('read only');
      expect(() => value.at.setTime(2)).toThrow('readonly');
      expect(() => value.byId.clear()).toThrow('readonly');
    }
    expect(Object.isFrozen(own)).toBe(false);
  });

  test('is chosen by each caller of one key', async () => {
    const { cache } = await fleet.start();
    const read = (readonly: boolean) => cache.getOrCompute('k', () => [1], { readonly });
    const choices = [true, false, true, false];
    expect((await Promise.all(choices.map(read))).map(Object.isFrozen)).toEqual(choices);
    for (const readonly of choices) expect(Object.isFrozen(await read(readonly))).toBe(readonly);
  });
});

test('a class that a pod has not met is a miss there, never a plain object', async () => {
  const { a, b, load } = await fleet.deploy({}, () => new Dog());
  await a.read();
  expect(await b.read()).toBeInstanceOf(Dog);
  expect(load).toHaveBeenCalledTimes(2);
  await a.cache.set('k', new Dog());
  expect(await b.cache.get('k')).toBeUndefined();
});

test('a value with a function is returned as it is, and the log has its path but no data', async () => {
  const value = { secret: 'hunter2', items: [{ onSave() {} }] };
  const { a, b } = await fleet.deploy({}, () => value);
  expect(await a.read('hunter2')).toBe(value);
  expect(await a.inspect('hunter2')).toMatchObject({ tier: 'none' });
  expect(inspect(b.logs)).toContain('value.items[0].onSave is a function');
  expect(inspect(b.logs)).not.toContain('hunter2');
});

test('data from Redis cannot pollute a prototype', async () => {
  const text = '{"__proto__":{"polluted":true},"constructor":{"prototype":{"polluted":true}}}';
  const { a, b } = await fleet.deploy({}, () => JSON.parse(text));
  for (const pod of [a, a, b, b]) {
    const value = await pod.read();
    expect(JSON.stringify(value)).toBe(text);
    expect(value.polluted).toBeUndefined();
  }
  expect('polluted' in {}).toBe(false);
});
