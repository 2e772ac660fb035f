import pg from 'pg';
import { seed } from '../../../libs/catalogue/src/index.js';
import { freePort, MissingProgramError, startPostgres } from '../../servers/index.js';
import { Pod, type PodListeners } from './pod.js';
import type { Teardown } from './teardown.js';

/**
 * Puts a view in the place of `products`, which every catalogue query reads once. The view's sub-select runs once a
 * query and advances a sequence, so Postgres keeps the count, at once, with no extension and no help from the pods.
 */
const COUNT_QUERIES = `
  CREATE SEQUENCE queries;
  SELECT nextval('queries');
  ALTER TABLE products RENAME TO product_rows;
  CREATE VIEW products AS SELECT * FROM product_rows WHERE (SELECT nextval('queries')) > 0`;

export interface DemoDatabase {
  url: string;
  kind: 'given' | 'own' | 'embedded';
  /** Rises by one for each catalogue query that Postgres runs. */
  queryCount(): Promise<number>;
}

type Server = Pick<DemoDatabase, 'url' | 'kind'>;

/** The seeded catalogue in a new schema, which is all that the demo touches and drops. */
export async function openDatabase(schema: string, teardown: Teardown, listeners: PodListeners): Promise<DemoDatabase> {
  const { url: serverUrl, kind } = await findServer(teardown, listeners);
  const url = new URL(serverUrl);
  url.searchParams.set('options', `${url.searchParams.get('options') ?? ''} -c search_path=${schema}`.trim());
  const client = new pg.Client({ connectionString: url.href, connectionTimeoutMillis: 10_000 });
  // A broken connection also fails the next query, which reports it.
  client.on('error', () => {});
  await client.connect().catch((error: NodeJS.ErrnoException) => {
    const which = kind === 'given' ? 'the Postgres in DATABASE_URL' : 'Postgres';
    throw new Error(`Cannot connect to ${which}: ${error.message || error.code}`);
  });
  teardown.add(() => client.end());

  await client.query(`CREATE SCHEMA ${schema}`);
  if (kind === 'given') teardown.add(() => client.query(`DROP SCHEMA ${schema} CASCADE`));
  // PGlite ignores a connection's options, but all of its connections share one session.
  if (kind === 'embedded') await client.query(`SET search_path = ${schema}`);
  // A pooler may drop the option too, and then `products` would mean the user's own table.
  const { rows } = await client.query<{ current_schema: string }>('SELECT current_schema()');
  if (rows[0].current_schema !== schema) {
    throw new Error(
      'The server in DATABASE_URL ignores search_path, as poolers may. Give the address of Postgres itself.',
    );
  }
  await seed(client);
  await client.query(COUNT_QUERIES);

  return {
    url: url.href,
    kind,
    queryCount: async () => {
      const { rows } = await client.query<{ last_value: string }>('SELECT last_value FROM queries');
      return Number(rows[0].last_value);
    },
  };
}

async function findServer(teardown: Teardown, listeners: PodListeners): Promise<Server> {
  const given = process.env.DATABASE_URL;
  if (given === 'none') return embed(teardown, listeners);
  if (given) {
    if (/^postgres(ql)?:\/\//i.test(given) && URL.canParse(given)) return { url: given, kind: 'given' };
    throw new Error('DATABASE_URL must look like postgres://user:password@host:5432/database, or be "none".');
  }
  try {
    const postgres = await startPostgres();
    teardown.add(() => postgres.stop());
    return { url: postgres.url, kind: 'own' };
  } catch (error) {
    if (!(error instanceof MissingProgramError)) throw error;
    listeners.onLog(error.message);
    return embed(teardown, listeners);
  }
}

async function embed(teardown: Teardown, listeners: PodListeners): Promise<Server> {
  const port = await freePort();
  const pglite = await Pod.start('pglite', { PORT: `${port}` }, listeners);
  teardown.add(() => pglite.stop());
  return { url: `postgres://postgres@127.0.0.1:${port}/postgres`, kind: 'embedded' };
}
