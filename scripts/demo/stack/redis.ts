import { Redis } from 'ioredis';
import { MissingProgramError, type RedisServer, startRedis } from '../../servers/index.js';
import type { Teardown } from './teardown.js';

export type DemoRedis =
  | { kind: 'own'; url: string; server: RedisServer }
  | { kind: 'given'; url: string }
  | { kind: 'embedded'; url: 'none' };

/** On a Redis that is not its own, the demo removes only the keys that hold its random `namespace`. */
export async function openRedis(
  namespace: string,
  teardown: Teardown,
  log: (line: string) => void,
): Promise<DemoRedis> {
  const given = process.env.REDIS_URL;
  if (given === 'none') return { kind: 'embedded', url: given };
  if (given) {
    if (!/^rediss?:\/\//i.test(given)) throw new Error('REDIS_URL must look like redis://host:6379, or be "none".');
    await withClient(given, (client) => client.ping());
    teardown.add(() => withClient(given, (client) => removeKeys(client, namespace)));
    return { kind: 'given', url: given };
  }
  try {
    const server = await startRedis();
    teardown.add(() => server.stop());
    return { kind: 'own', url: server.url, server };
  } catch (error) {
    if (!(error instanceof MissingProgramError)) throw error;
    log(error.message);
    return { kind: 'embedded', url: 'none' };
  }
}

async function removeKeys(client: Redis, namespace: string): Promise<void> {
  for await (const keys of client.scanBufferStream({ match: `*${namespace}*`, count: 1000 })) {
    await Promise.all((keys as Buffer[]).map((key) => client.unlink(key)));
  }
}

async function withClient(url: string, use: (client: Redis) => Promise<unknown>): Promise<void> {
  const client = new Redis(url, { retryStrategy: () => null, commandTimeout: 5000 });
  // The command's own error says only that the connection closed.
  let cause: NodeJS.ErrnoException | undefined;
  client.on('error', (error) => (cause ??= error));
  try {
    await use(client);
  } catch (error) {
    cause ??= error as Error;
    throw new Error(`Cannot use the Redis in REDIS_URL: ${cause.message || cause.code}`, { cause: error });
  } finally {
    client.disconnect();
  }
}
