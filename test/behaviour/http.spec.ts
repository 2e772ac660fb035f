import {
  type CanActivate,
  ClassSerializerInterceptor,
  Controller,
  type ExecutionContext,
  Get,
  Header,
  Injectable,
  type ModuleMetadata,
  NotFoundException,
  Param,
  ParseIntPipe,
  Query as QueryParam,
  SetMetadata,
  UseGuards,
  UseInterceptors,
} from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import {
  AbstractGraphQLDriver,
  Args,
  Field,
  GqlExecutionContext,
  GraphQLModule,
  InputType,
  Int,
  ObjectType,
  Parent,
  Query,
  ResolveField,
  Resolver,
} from '@nestjs/graphql';
import { FastifyAdapter, type NestFastifyApplication } from '@nestjs/platform-fastify';
import { Test } from '@nestjs/testing';
import { Exclude } from 'class-transformer';
import { createRequire } from 'node:module';
import { XFetchCached, XFetchCacheModule, XFetchCacheService, type XFetchOptions } from 'nestjs-xfetch';
import { gate, until } from '../support/waiting.js';
import { counting, REFRESHED_ON_NEXT_READ, useFleet } from './fleet.js';

const { graphql } = createRequire(import.meta.url)('graphql');
const fleet = useFleet();
const apps: NestFastifyApplication[] = [];
afterEach(() => Promise.all(apps.splice(0).map((app) => app.close())));

async function serve({ imports = [], ...metadata }: ModuleMetadata, options: XFetchOptions = {}) {
  const cacheModule = XFetchCacheModule.forRoot({ ...fleet.options(), ...options });
  const module = await Test.createTestingModule({ ...metadata, imports: [cacheModule, ...imports] }).compile();
  const app = module.createNestApplication<NestFastifyApplication>(new FastifyAdapter(), { logger: false });
  apps.push(await app.init());
  const cache = app.get(XFetchCacheService);
  await until(() => cache.health().channel === 'up');
  return { app, cache, get: (url: string, role = '') => app.inject({ url, headers: { role } }) };
}

const Role = (role: string) => SetMetadata('role', role);

@Injectable()
class RoleGuard implements CanActivate {
  constructor(private readonly reflector: Reflector) {}

  canActivate(context: ExecutionContext) {
    const isHttp = context.getType() === 'http';
    const { role } = isHttp ? context.getArgByIndex(0).headers : GqlExecutionContext.create(context).getContext();
    return (this.reflector.get('role', context.getHandler()) ?? role) === role;
  }
}

test('route, role, guard and documentation decorators apply above and below it', async () => {
  const load = counting();
  // As @nestjs/swagger's decorators do, it keeps its metadata on the method's function.
  const Summary = (summary: string) => SetMetadata('swagger/apiOperation', { summary });
  @Controller()
  class Reports {
    @XFetchCached()
    @Get('above/:id')
    @Header('x-kind', 'report')
    @UseGuards(RoleGuard)
    @Role('admin')
    @Summary('above')
    async above(@Param('id', ParseIntPipe) id: number, @QueryParam() query: object) {
      return { id, query, load: await load() };
    }

    @Get('below/:id')
    @Header('x-kind', 'report')
    @UseGuards(RoleGuard)
    @Role('admin')
    @Summary('below')
    @XFetchCached()
    async below(@Param('id', ParseIntPipe) id: number, @QueryParam() query: object) {
      return { id, query, load: await load() };
    }
  }
  const { get } = await serve({ controllers: [Reports] });
  for (const route of ['above', 'below'] as const) {
    const loads = load.mock.calls.length;
    for (const query of ['a=1&b=2', 'b=2&a=1']) {
      const response = await get(`/${route}/7?${query}`, 'admin');
      expect(response.json()).toEqual({ id: 7, query: { a: '1', b: '2' }, load: loads + 1 });
      expect(response.headers['x-kind']).toBe('report');
      expect((await get(`/${route}/7?${query}`, 'guest')).statusCode).toBe(403);
    }
    expect((await get(`/${route}/7?a=2`, 'admin')).json().load).toBe(loads + 2);
    const handler = Reflect.get(Reports.prototype, route);
    expect([handler.name, Reflect.getMetadata('swagger/apiOperation', handler)]).toEqual([route, { summary: route }]);
  }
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

test('an @Exclude() field is absent on every path, on a freshly started pod too', async () => {
  const load = counting();
  class User {
    @Exclude() password = 'hunter2';
    constructor(public load: unknown) {}
  }
  @Controller()
  @UseInterceptors(ClassSerializerInterceptor)
  class Users {
    @Get(':id')
    @XFetchCached({ ...REFRESHED_ON_NEXT_READ, ttl: (_: unknown, id: string) => (id === 'hot' ? 1 : '1m') })
    async find(@Param('id') _id: string) {
      return { users: [new User(await load())] };
    }
  }
  const start = (worker = false) => serve({ controllers: [Users] }, { worker });
  const [worker, a, b] = [await start(true), await start(), await start()];
  const loadOf = async ({ get }: typeof a, id: string) => {
    const body = (await get(`/${id}`)).json();
    expect(body).toEqual({ users: [{ load: expect.any(Number) }] });
    return body.users[0].load;
  };
  for (const id of ['1', '2']) for (const pod of [a, a, a, b, b]) await loadOf(pod, id);
  expect(b.cache.stats()['Users.find']).toMatchObject({ misses: 1, l2Hits: 1, l1Hits: 2 });

  await until(() => a.cache.health().workers === 'alive');
  const first = await loadOf(a, 'hot');
  await until(async () => (await loadOf(a, 'hot')) > first);
  expect(worker.cache.stats()['Users.find'].workerRefreshes).toBeGreaterThan(0);
});

test('50 callers of a method that throws NotFoundException make one load and get 404', async () => {
  const [load, release] = [counting(), gate()];
  @Controller()
  class Products {
    @Get()
    @XFetchCached()
    async find() {
      await Promise.all([load(), release.opened]);
      throw new NotFoundException('No such product');
    }
  }
  const { get, cache } = await serve({ controllers: [Products] });
  const responses = Promise.all(Array.from({ length: 50 }, () => get('/')));
  await until(() => cache.stats()['Products.find'].joined === 49);
  release.open();
  const answers = (await responses).map((response) => [response.statusCode, response.json().message]);
  expect(answers).toEqual(Array(50).fill([404, 'No such product']));
  expect(load).toHaveBeenCalledTimes(1);
});

test('GraphQL queries and field resolvers are cached, behind their guards', async () => {
  const [lists, ratings] = [counting(), counting()];
  @ObjectType()
  class Book {
    @Field(() => Int) id!: number;
    @Field(() => Date) printed!: Date;
  }
  @InputType()
  class BookFilter {
    @Field(() => [Int]) ids!: number[];
  }
  @Resolver(() => Book)
  class Books {
    @XFetchCached()
    @Query(() => [Book])
    @UseGuards(RoleGuard)
    @Role('member')
    async books(@Args('filter') filter: BookFilter) {
      await lists();
      return filter.ids.map((id) => Object.assign(new Book(), { id, printed: new Date(id) }));
    }

    @ResolveField(() => Int)
    @XFetchCached({ key: (book: Book) => book.id })
    async rating(@Parent() book: Book) {
      await ratings();
      return 10 * book.id;
    }
  }
  let schema: unknown;
  class Driver extends AbstractGraphQLDriver {
    async start(options: any) {
      schema = options.schema;
    }
    async stop() {}
  }
  await serve({ imports: [GraphQLModule.forRoot({ driver: Driver, autoSchemaFile: true })], providers: [Books] });
  const ask = (ids: number[], role = 'member') => {
    const source = `{ books(filter: { ids: [${ids.join()}] }) { id printed rating } }`;
    return graphql({ schema, source, contextValue: { role } });
  };
  const book = (id: number) => ({ id, printed: new Date(id).toISOString(), rating: 10 * id });

  for (const ids of [[1, 2], [1, 2], [2]]) expect(await ask(ids)).toEqual({ data: { books: ids.map(book) } });
  expect([lists.mock.calls.length, ratings.mock.calls.length]).toEqual([2, 2]);
  expect((await ask([1, 2], 'guest')).errors[0].message).toBe('Forbidden resource');
});
