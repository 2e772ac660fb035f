import { inCleanContext } from '../core/scope.js';
import type { Client } from './connection.js';
import { patientTimeout } from './patience.js';

const HANDSHAKE_MS = 5000;
const LONGEST_RETRY_MS = 1000;

export interface LineOwner {
  create(): Client;
  /** Makes a new connection useful. A rejection drops it. */
  prepare(client: Client): Promise<void>;
  lost(error: unknown): void;
}

export function retryDelayMs(attempt: number): number {
  return Math.min(25 * 2 ** attempt, LONGEST_RETRY_MS) * (0.5 + Math.random() / 2);
}

/**
 * Keeps one connection up by replacing the whole client after any fault. A new client has no queued commands, no
 * half-open socket and no outdated idea of who the master is.
 */
export class Line {
  private client: Client | undefined;
  private timer: NodeJS.Timeout | undefined;
  private failures = 0;

  constructor(private readonly owner: LineOwner) {}

  open(): void {
    this.close();
    inCleanContext(() => void this.attempt());
  }

  drop(error: unknown): void {
    if (!this.client) return;
    this.close();
    this.timer = inCleanContext(() => setTimeout(() => this.open(), retryDelayMs(++this.failures)));
    this.owner.lost(error);
  }

  close(): void {
    const { client } = this;
    this.client = undefined;
    clearTimeout(this.timer);
    client?.disconnect();
  }

  private async attempt(): Promise<void> {
    const client = (this.client = this.owner.create());
    const drop = (error: unknown): void => {
      if (this.client === client) this.drop(error);
    };
    client.on('error', drop);
    client.on('end', () => drop(new Error('the connection closed')));
    this.timer = patientTimeout(HANDSHAKE_MS, () => drop(new Error(`no handshake within ${HANDSHAKE_MS} ms`)));
    try {
      await client.connect();
      if (this.client !== client) return client.disconnect();
      await this.owner.prepare(client);
      if (this.client !== client) return;
      clearTimeout(this.timer);
      this.failures = 0;
    } catch (error) {
      drop(error);
    }
  }
}
