// One API or worker pod of the rig, as a process of its own.
import { setTimeout as sleep } from 'node:timers/promises';
import { Controller, Get, Injectable, Module, Param, ParseIntPipe, Post } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { type Health, XFetchCached, XFetchCacheModule, XFetchCacheService } from 'nestjs-xfetch';
import { Pool } from 'pg';
import { MAX_STALENESS_MS, now, type Read, TTL_MS, type Value, type View, type Write } from './history.js';
import { seeded } from './random.js';

export interface PodSettings {
  readonly name: string;
  readonly isWorker: boolean;
  readonly redis: string;
  readonly database: string;
  readonly seed: number;
}

export interface PodStatus extends Health {
  readonly pod: number;
  readonly recoveries: number[];
}

type Row = Value & { readonly id: number };

/** This share of queries comes back late, which gives writes and faults the time to overtake them. */
const SLOW_SHARE = 0.1;
const SLOWEST_MS = 40;
const CONNECTIONS = 5;

const settings = JSON.parse(process.argv[2]) as PodSettings;
const random = seeded(settings.seed, settings.name);
const pool = new Pool({ connectionString: settings.database, max: CONNECTIONS, idleTimeoutMillis: 0 });
const tags = (row: Row): string[] => [`item:${row.id}`];

async function load(id: number): Promise<Row> {
  const sql = 'WITH noted AS (INSERT INTO loads (by_worker) VALUES ($2)) SELECT version FROM items WHERE id = $1';
  const { rows } = await pool.query<{ version: number }>(sql, [id, settings.isWorker]);
  if (random() < SLOW_SHARE) await sleep(random() * SLOWEST_MS);
  return { id, version: rows[0].version, maker: process.pid, madeAt: now() };
}

@Injectable()
class Items {
  @XFetchCached({ ttl: TTL_MS.lasting, tags })
  lasting(id: number): Promise<Row> {
    return load(id);
  }

  @XFetchCached({ ttl: TTL_MS.refreshed, beta: 10, tags })
  refreshed(id: number): Promise<Row> {
    return load(id);
  }

  @XFetchCached({ ttl: TTL_MS.expiring, beta: 0, tags })
  expiring(id: number): Promise<Row> {
    return load(id);
  }

  @XFetchCached(TTL_MS.built)
  async built(id: number): Promise<Row> {
    return { ...(await this.lasting(id)), maker: process.pid, madeAt: now() };
  }
}

@Controller()
class ItemsController {
  private readonly recoveries: number[] = [];

  constructor(
    private readonly items: Items,
    private readonly cache: XFetchCacheService,
  ) {
    cache.on('redis', ({ state }) => state === 'up' && this.recoveries.push(now()));
  }

  @Get('items/:id/:view')
  async read(@Param('id', ParseIntPipe) id: number, @Param('view') view: string): Promise<Read> {
    const calledAt = now();
    const row = await this.items[view as View](id);
    return { ...row, pod: process.pid, view: view as View, calledAt, answeredAt: now() };
  }

  @Post('items/:id')
  async write(@Param('id', ParseIntPipe) id: number): Promise<Write> {
    const sql = 'UPDATE items SET version = version + 1 WHERE id = $1 RETURNING version';
    const [{ version }] = (await pool.query<{ version: number }>(sql, [id])).rows;
    const { cache, items } = this;
    const invalidations =
      version % 4 === 0
        ? (['lasting', 'refreshed', 'expiring'] as const).map((view) => cache.invalidateCall(items, view, id))
        : [cache.invalidateTags(`item:${id}`)];
    const reachedRedis = (await Promise.all(invalidations)).every(Boolean);
    return { pod: process.pid, id, version, reachedRedis, resolvedAt: now() };
  }

  @Get('status')
  status(): PodStatus {
    return { ...this.cache.health(), pod: process.pid, recoveries: this.recoveries };
  }
}

@Module({
  imports: [
    XFetchCacheModule.forRoot({
      redis: settings.redis,
      namespace: 'chaos',
      worker: settings.isWorker,
      l1: { maxStaleness: MAX_STALENESS_MS },
    }),
  ],
  providers: [Items],
  controllers: [ItemsController],
})
class PodModule {}

process.on('disconnect', () => process.exit(1));
// Connects first, so that the slowest call is the cache's doing and not a database login.
await Promise.all(Array.from({ length: CONNECTIONS }, () => pool.query('SELECT 1')));
const app = await NestFactory.create(PodModule, new FastifyAdapter(), { logger: ['error'] });
await app.listen(0, '127.0.0.1');
process.send!(await app.getUrl());
