import { Injectable } from '@nestjs/common';
import { XFetchCached } from 'nestjs-xfetch';
import { servePod } from '../support/serve-pod.js';

const IN_FLIGHT = 250;
const FAILING_EVERY = 50;

const rowOf = (id: number) => ({
  id,
  name: `Product number ${id}`,
  description: `What there is to say about product ${id}, which is about as much as there is about any other`,
  price: id / 7,
  inStock: id % 2 === 0,
  updatedAt: new Date(1_700_000_000_000 + id),
});

@Injectable()
class Rows {
  @XFetchCached('1h')
  async row(id: number) {
    return rowOf(id);
  }

  @XFetchCached('1h')
  async flag(id: number) {
    return id % 2 === 0;
  }

  @XFetchCached('1h')
  async list(id: number) {
    return Array.from({ length: 50 }, (_, i) => rowOf(id * 50 + i));
  }

  @XFetchCached({ ttl: '1h', tags: (_: unknown, id: number) => [`row:${id}`, `seller:${id}`, `shelf:${id % 10}`] })
  async tagged(id: number) {
    return rowOf(id);
  }

  @XFetchCached('1h')
  async search(id: number, _locale: string, _page: number, _descending: boolean) {
    return rowOf(id);
  }

  @XFetchCached('1h')
  async filter({ id }: { id: number; text: string }) {
    return rowOf(id);
  }

  @XFetchCached({ ttl: '1h', readonly: true })
  async frozen(id: number) {
    return rowOf(id);
  }

  @XFetchCached({ ttl: '1h', staleIfError: '1m' })
  async failing(id: number): Promise<never> {
    throw new Error(`no row ${id}`);
  }
}

function liveBytes() {
  gc!();
  gc!();
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
}

async function each(from: number, to: number, visit: (id: number) => Promise<unknown>) {
  const work = async () => {
    while (from < to) await visit(from++);
  };
  await Promise.all(Array.from({ length: IN_FLIGHT }, work));
}

await servePod({
  providers: [Rows],
  commands(app) {
    const rows = app.get(Rows);
    const shapes: Record<string, (id: number) => Promise<unknown>> = {
      'small rows': (id) => rows.row(id),
      booleans: (id) => rows.flag(id),
      lists: (id) => rows.list(id),
      'tagged rows': (id) => rows.tagged(id),
      'rows under four arguments': (id) => rows.search(id, `locale-${id}`, 1, true),
      'rows under an object': (id) => rows.filter({ id, text: `some words ${id}` }),
      'readonly rows': (id) => rows.frozen(id),
    };
    return {
      liveBytes,

      fill: (shape: string, from: number, to: number, reads: number) =>
        each(from, to, async (id) => {
          for (let i = 0; i < reads; i++) await shapes[shape](id);
        }),

      /** Reads each key once or twice, and gives how many failed. */
      async churn(from: number, to: number) {
        let failed = 0;
        await each(from, to, async (id) => {
          if (id % FAILING_EVERY === 0) return rows.failing(id).catch(() => failed++);
          const read = shapes[['tagged rows', 'rows under four arguments'][id % 10] ?? 'small rows'];
          await read(id);
          if (id % 7 === 0) await read(id);
        });
        return failed;
      },
    };
  },
});
