import type { Client, Server } from '../redis/connection.js';
import { retryDelayMs } from '../redis/line.js';
import { LEAVE_A_REPLICA } from './queue-connection.js';

const PATIENT = {
  maxRetriesPerRequest: null,
  enableOfflineQueue: true,
  commandTimeout: undefined,
  // Longer than BullMQ's wait for a job. It ends the wait for a frozen server.
  socketTimeout: 8000,
  ...LEAVE_A_REPLICA,
};

/** A worker's client, and the duplicate on which BullMQ waits for jobs. */
export class WorkerConnection {
  readonly client: Client;
  isCutOff = false;
  private readonly clients: Client[] = [];
  private isClosed = false;

  constructor(server: Server) {
    const client = this.own(server.createClient({ ...PATIENT, lazyConnect: server.isCluster }, retryDelayMs));
    const duplicate = client.duplicate.bind(client) as (...args: unknown[]) => Client;
    this.client = Object.assign(client, { duplicate: (...args: unknown[]) => this.own(duplicate(...args)) });
    client.on('close', () => (this.isCutOff = true));
    client.on('ready', () => (this.isCutOff = false));
  }

  close(): void {
    this.isClosed = true;
    for (const client of this.clients) client.disconnect();
  }

  /**
   * Makes `close` final. Otherwise the process could never exit:
   * 1. Redis goes away, and BullMQ begins to wait for the client to be ready again.
   * 2. The worker is closed, which ends the client.
   * 3. That wait finds it ended, and connects it anew.
   */
  private own(client: Client): Client {
    const connect = client.connect.bind(client);
    client.connect = () => (this.isClosed ? Promise.reject(new Error('Connection is closed.')) : connect());
    // Commands report their own failures. Without a listener, ioredis would print every attempt to reconnect.
    client.on('error', () => undefined);
    this.clients.push(client);
    return client;
  }
}
