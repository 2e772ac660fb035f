import type { Client } from './connection.js';
import { MOST_SILENT_TICKS, TICKS_PER_TIMEOUT } from './patience.js';
import { type Reply, type ScriptName, SCRIPTS } from './scripts.js';
import type { Shard } from './shard.js';

type Scripted = Client & Record<ScriptName, (metaKey: string, ...args: unknown[]) => Promise<Reply>>;

/** The requests that one shard has yet to answer. */
interface Debt {
  readonly waiting: ((reply: undefined) => void)[];
  silentTicks: number;
}

/** Runs scripts on the current connection, and notices when it falls silent. */
export class Link {
  private client: Scripted | undefined;
  private readonly debts = new Map<Shard, Debt>();
  private ticking = false;
  private bytesRead = 0;

  constructor(
    private readonly timeoutMs: number,
    private readonly failed: (error: unknown) => void,
  ) {}

  get isAttached(): boolean {
    return this.client !== undefined;
  }

  attach(client: Client): void {
    for (const [name, lua] of Object.entries(SCRIPTS)) client.defineCommand(name, { numberOfKeys: 1, lua });
    this.client = client as Scripted;
  }

  /** Answers all who wait with `undefined`. */
  detach(): void {
    this.client = undefined;
    for (const { waiting } of this.debts.values()) for (const resolve of waiting) resolve(undefined);
    this.debts.clear();
  }

  owes(shard: Shard): boolean {
    return (this.debts.get(shard)?.waiting.length ?? 0) > 0;
  }

  /** Gives `undefined` when the script may or may not have run. The shard hears of a reply before the caller does. */
  run(shard: Shard, script: ScriptName, args: readonly unknown[]): Promise<Reply | undefined> {
    const { client } = this;
    if (!client) return Promise.resolve(undefined);
    let debt = this.debts.get(shard);
    if (!debt) this.debts.set(shard, (debt = { waiting: [], silentTicks: 0 }));
    this.keepTicking();
    const sentAt = performance.now();

    return new Promise((resolve) => {
      debt.waiting.push(resolve);
      const answered = (reply: Reply): void => {
        if (this.client !== client) return;
        debt.waiting.splice(debt.waiting.indexOf(resolve), 1);
        debt.silentTicks = 0;
        shard.absorb(reply, sentAt);
        resolve(reply);
      };
      client[script](shard.metaKey, shard.epoch, shard.seq, args).then(answered, (error: unknown) => {
        if (this.client === client) this.failed(error);
      });
    });
  }

  private keepTicking(): void {
    if (this.ticking) return;
    this.ticking = true;
    setTimeout(() => this.tick(), this.timeoutMs / TICKS_PER_TIMEOUT).unref();
  }

  private tick(): void {
    this.ticking = false;
    // A large reply that is still arriving is not silence.
    const bytesRead = this.client && 'stream' in this.client ? this.client.stream.bytesRead : 0;
    const receiving = bytesRead !== this.bytesRead;
    this.bytesRead = bytesRead;

    for (const debt of this.debts.values()) {
      if (debt.waiting.length === 0) continue;
      debt.silentTicks = receiving ? 1 : debt.silentTicks + 1;
      if (debt.silentTicks >= MOST_SILENT_TICKS) {
        return this.failed(new Error(`no answer within redisTimeout (${this.timeoutMs} ms)`));
      }
      this.keepTicking();
    }
  }
}
