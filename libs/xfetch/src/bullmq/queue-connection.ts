import type { ConnectionOptions, QueueOptions } from 'bullmq';
import { Redis } from 'ioredis';
import type { Client, Server } from '../redis/connection.js';
import { retryDelayMs } from '../redis/line.js';

/** The name of the refresh queue, for `getQueueToken` and `@InjectQueue`. */
export const XFETCH_QUEUE = 'xfetch-refresh';

/** A demoted master keeps its connections, while its address may lead to the new one. */
export const LEAVE_A_REPLICA = { reconnectOnError: (error: Error): boolean => error.message.includes('READONLY') };

/** Nothing waits for the queue, so a command that cannot be sent now fails, and its refresh runs in-process. */
const FAIL_FAST = {
  enableOfflineQueue: false,
  autoResendUnfulfilledCommands: false,
  maxRetriesPerRequest: 0,
  commandTimeout: 2000,
  socketTimeout: 5000,
  ...LEAVE_A_REPLICA,
};

/** The producer's client. The library owns it, since BullMQ would wait for ever to open or close one of its own. */
export class QueueConnection {
  readonly client: Client;
  readonly prefix: string;

  /** With no `server` the queue exists, so that it can be injected, but reaches nothing. */
  constructor(
    readonly server: Server | undefined,
    escapedNamespace: string,
  ) {
    this.prefix = `${server?.keyPrefix ?? ''}xf:{${escapedNamespace}}`;
    this.client = server?.createClient(FAIL_FAST, retryDelayMs) ?? new Redis({ lazyConnect: true });
    if (!server) this.client.disconnect();
    // Commands report their own failures. Without a listener, ioredis would print every attempt to reconnect.
    this.client.on('error', () => undefined);
  }

  /** Sets all that the host's shared BullMQ configuration could otherwise change. */
  queueOptions(): QueueOptions {
    return {
      connection: this.client as ConnectionOptions,
      prefix: this.prefix,
      // A finished job that stayed would block its id, and so every later refresh of its key.
      defaultJobOptions: { removeOnComplete: true, removeOnFail: true },
      // Its spans would hold job ids, which are cache keys.
      telemetry: undefined,
      skipWaitingForReady: true,
      skipVersionCheck: true,
      skipMetasUpdate: true,
    };
  }
}
