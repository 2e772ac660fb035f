import 'reflect-metadata';
import { Exclude, instanceToPlain } from 'class-transformer';
import { Decimal } from 'decimal.js';
import mongoose from 'mongoose';
import pg from 'pg';
import {
  BaseEntity,
  Column,
  DataSource,
  Entity,
  ManyToOne,
  OneToMany,
  PrimaryGeneratedColumn,
  type Relation,
} from 'typeorm';
import { startPostgres } from '../../../../scripts/servers/index.js';
import { KeyWriter } from './canonical.js';
import { type TypeOption, TypeRegistry } from './type-registry.js';
import { ValueCodec } from './value-codec.js';

function everyWayBack<T>(value: T, ...types: TypeOption[]): T[] {
  const codec = new ValueCodec(new TypeRegistry(types));
  const text = codec.encode(value);
  return [codec.decode(text), codec.hold(text, false).take(), codec.hold(text, true).take()] as T[];
}

@Entity()
class Author {
  @PrimaryGeneratedColumn() id!: number;
  @Exclude() @Column('text') password!: string;
  @Column('timestamptz') joinedAt!: Date;
  @Column('bytea') avatar!: Buffer;
  @Column('jsonb') settings!: object;
  @OneToMany(() => Post, (post) => post.author, { cascade: true }) posts!: Relation<Post>[];
}

@Entity()
class Post extends BaseEntity {
  @PrimaryGeneratedColumn() id!: number;
  @Column('text') title!: string;
  @ManyToOne(() => Author, (author) => author.posts) author!: Relation<Author>;
}

describe('TypeORM entities', () => {
  it('come back as instances, with their relations and with @Exclude still in force', async () => {
    const server = await startPostgres();
    const source = new DataSource({
      type: 'postgres',
      driver: pg,
      url: server.url,
      entities: [Author, Post],
      synchronize: true,
    });
    try {
      const authors = (await source.initialize()).getRepository(Author);
      const fields = { password: 'x', joinedAt: new Date(1000), avatar: Buffer.from('a'), settings: { dark: [true] } };
      await authors.save(authors.create({ ...fields, posts: [{ title: 'One' }, { title: 'Two' }] }));
      const [author] = await authors.find({ relations: { posts: { author: true } } });

      for (const result of everyWayBack(author)) {
        expect(result).toEqual(author);
        expect([result, result.posts[1], result.posts[1].author].map((one) => one.constructor)).toEqual([
          Author,
          Post,
          Author,
        ]);
        expect(JSON.stringify(instanceToPlain(result))).not.toContain('password');
      }
    } finally {
      if (source.isInitialized) await source.destroy();
      await server.stop();
    }
  });
});

describe('decimal.js', () => {
  const entryFor = (type: typeof Decimal, name: string): TypeOption => ({
    type,
    name,
    encode: (value: Decimal) => value.toJSON(),
    decode: (text: string) => new type(text),
  });
  const decimal = entryFor(Decimal, 'Decimal');

  it('is refused until it is listed', () => {
    expect(() => everyWayBack({ price: new Decimal(1) })).toThrow(/^value\.price .*`types`/);
  });

  it.each(['0.1000000000000000000000000001', '-0', 'NaN', '1e+400'])('keeps %s exactly', (text) => {
    for (const { price } of everyWayBack({ price: new Decimal(text) }, decimal))
      expect(price).toStrictEqual(new Decimal(text));
  });

  it('keeps the precision of a listed clone, and refuses another', () => {
    const Coarse = Decimal.clone({ precision: 2 });
    expect(() => everyWayBack(new Coarse(1), decimal)).toThrow('`types`');
    for (const one of everyWayBack(new Coarse(1), decimal, entryFor(Coarse, 'Coarse')))
      expect(one.div(3).toString()).toBe('0.33');
  });

  it('forms keys by its value', () => {
    const keyOf = (text: string) => new KeyWriter(new TypeRegistry([decimal])).value(new Decimal(text));
    expect(keyOf('1.50')).toBe(keyOf('1.5'));
    expect(keyOf('1.5')).not.toBe(keyOf('1.6'));
  });
});

describe('Mongoose', () => {
  const { ObjectId } = mongoose.Types;
  const objectId: TypeOption = {
    type: ObjectId,
    encode: (id: mongoose.Types.ObjectId) => id.toHexString(),
    decode: (hex: string) => new ObjectId(hex),
  };
  const Cat = mongoose.model('Cat', new mongoose.Schema({ name: String, born: Date, toys: [{ label: String }] }));
  const cat = new Cat({ name: 'Tom', born: new Date(1), toys: [{ label: 'ball' }] });
  // A lean result is what the driver's BSON parser returns.
  const lean = mongoose.mongo.BSON.deserialize(mongoose.mongo.BSON.serialize(cat.toObject()));

  it('has its lean results kept, with each ObjectId', () => {
    for (const result of everyWayBack(lean, objectId)) {
      expect(result).toEqual(lean);
      expect(result.toys[0]._id).toBeInstanceOf(ObjectId);
      expect(cat._id.equals(result._id)).toBe(true);
    }
  });

  it('has an unlisted ObjectId refused', () => {
    expect(() => everyWayBack(lean)).toThrow(/\._id .*`types`/);
  });

  it('has its documents and their arrays refused, never flattened', () => {
    expect(() => everyWayBack([cat], objectId)).toThrow('value[0] is a Mongoose document. Use lean()');
    expect(() => everyWayBack(cat.toys, objectId)).toThrow('value is a Proxy');
  });
});
