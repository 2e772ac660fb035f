// It is a process, as jest cannot load Nest's Fastify adapter on Node 20.
import {
  ClassSerializerInterceptor,
  Controller,
  type ExecutionContext,
  Get,
  Header,
  Module,
  NotFoundException,
  Param,
  ParseIntPipe,
  Query,
  SetMetadata,
  UseGuards,
  UseInterceptors,
} from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { Exclude } from 'class-transformer';
import { XFetchCached, XFetchCacheModule, XFetchCacheService } from 'nestjs-xfetch';
import { until } from '../support/waiting.js';

let loads = 0;

const Role = (role: string) => SetMetadata('role', role);
/** Keeps its metadata where @nestjs/swagger's `ApiOperation` does: on the method's function. */
const Summary = (summary: string) => SetMetadata('swagger/apiOperation', { summary });

class RoleGuard {
  canActivate(context: ExecutionContext) {
    const needed = Reflect.getMetadata('role', context.getHandler());
    return needed === undefined || needed === context.switchToHttp().getRequest().headers.role;
  }
}

class User {
  @Exclude() password = 'hunter2';
  pid = process.pid;
}

@Controller()
class Shop {
  constructor(private readonly cache: XFetchCacheService) {}

  @XFetchCached()
  @Get('above/:id')
  @Header('x-kind', 'report')
  @UseGuards(RoleGuard)
  @Role('admin')
  @Summary('Above')
  async above(@Param('id', ParseIntPipe) id: number, @Query() query: object) {
    return { id, query, load: ++loads };
  }

  @Get('below/:id')
  @Header('x-kind', 'report')
  @UseGuards(RoleGuard)
  @Role('admin')
  @Summary('Below')
  @XFetchCached()
  async below(@Param('id', ParseIntPipe) id: number, @Query() query: object) {
    return { id, query, load: ++loads };
  }

  @Get('users/:id')
  @UseInterceptors(ClassSerializerInterceptor)
  @XFetchCached({ ttl: (_: unknown, id: string) => (id === 'hot' ? 1 : '1m'), staleWhileRevalidate: '1m' })
  async users(@Param('id') _id: string) {
    return { users: [new User()] };
  }

  @Get('missing/:callers')
  @XFetchCached()
  async missing(@Param('callers', ParseIntPipe) callers: number) {
    await until(() => this.cache.stats()['Shop.missing'].joined === callers - 1);
    throw new NotFoundException('No such product');
  }

  @Get('documentation/:method')
  documentation(@Param('method') method: string) {
    return { name: this[method].name, ...Reflect.getMetadata('swagger/apiOperation', this[method]) };
  }

  @Get('state')
  state() {
    return { pid: process.pid, health: this.cache.health(), stats: this.cache.stats() };
  }
}

@Module({ imports: [XFetchCacheModule.forRoot(JSON.parse(process.argv[2]))], controllers: [Shop] })
class ShopModule {}

const app = await NestFactory.create(ShopModule, new FastifyAdapter());
await app.listen(process.env.PORT!, '127.0.0.1');
process.on('disconnect', () => process.exit(1));
process.send!({ id: 0 });
