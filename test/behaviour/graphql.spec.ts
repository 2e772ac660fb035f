import { type ExecutionContext, SetMetadata, UseGuards } from '@nestjs/common';
import {
  AbstractGraphQLDriver,
  Args,
  Field,
  GqlExecutionContext,
  GraphQLModule,
  GraphQLSchemaHost,
  InputType,
  Int,
  ObjectType,
  Parent,
  Query,
  ResolveField,
  Resolver,
} from '@nestjs/graphql';
import { graphql } from 'graphql';
import { XFetchCached } from 'nestjs-xfetch';
import { counting, useFleet } from './fleet.js';

const fleet = useFleet();

class RoleGuard {
  canActivate(context: ExecutionContext) {
    return Reflect.getMetadata('role', context.getHandler()) === GqlExecutionContext.create(context).getContext().role;
  }
}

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
    @SetMetadata('role', 'member')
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
  class Driver extends AbstractGraphQLDriver {
    async start() {}
    async stop() {}
  }
  const { get } = await fleet.start(
    {},
    { imports: [GraphQLModule.forRoot({ driver: Driver, autoSchemaFile: true })], providers: [Books] },
  );
  const ask = (ids: number[], role = 'member') => {
    const source = `{ books(filter: { ids: [${ids.join()}] }) { id printed rating } }`;
    return graphql({ schema: get(GraphQLSchemaHost).schema, source, contextValue: { role } });
  };
  const book = (id: number) => ({ id, printed: new Date(id).toISOString(), rating: 10 * id });

  for (const ids of [[1, 2], [1, 2], [2]]) expect(await ask(ids)).toEqual({ data: { books: ids.map(book) } });
  expect([lists.mock.calls.length, ratings.mock.calls.length]).toEqual([2, 2]);
  expect((await ask([1, 2], 'guest')).errors![0].message).toBe('Forbidden resource');
});
