import type { Profiler } from 'node:inspector';
import { Probe } from './probe.js';
import type * as HostProfiler from './profiler.js';

export interface Options {
  quick: boolean;
  /** Who runs beside the library. */
  peers: 'all' | 'fastest' | 'none';
  /** Keeps only the cells whose "subject: scenario" matches. */
  match?: RegExp;
  profile: boolean;
  traces?: string;
}

interface Launcher {
  startRedis(): Promise<{ url: string; stop(): Promise<void> }>;
}

const LAUNCHER = new URL('../../../build/scripts/servers/redis.js', import.meta.url).href;

/** One suite's run. Owns the servers and processes that the suite starts. */
export class Run {
  /** By cell. */
  readonly profiles = new Map<string, Profiler.Profile>();
  private readonly cleanups: (() => Promise<void>)[] = [];

  /** Without `rivals`, every peer and floor runs. */
  constructor(
    readonly options: Options,
    private readonly rivals?: string[],
  ) {}

  /** Starts an empty Redis and gives its URL. */
  async redis(): Promise<string> {
    const server = await ((await import(LAUNCHER)) as Launcher).startRedis();
    this.defer(() => server.stop());
    return server.url;
  }

  probe<Module>(module: string, label: string): Probe<Module> {
    const probe = new Probe<Module>(module, label);
    this.defer(() => probe.stop());
    return probe;
  }

  /** Runs `work`, and under --profile records what `probe` does meanwhile. */
  async profiled<Module, Value>(probe: Probe<Module>, scenario: string, work: () => Promise<Value>): Promise<Value> {
    if (!this.options.profile) return work();
    const host = probe as unknown as Probe<typeof HostProfiler>;
    await host.call('startProfile');
    const value = await work();
    this.profiles.set(`${probe.label}: ${scenario}`, await host.call('stopProfile'));
    return value;
  }

  /** The library's subjects among `all`, and the others that this run has. */
  subjects<Name extends string>(all: Name[]): Name[] {
    return all.filter((name) => name.startsWith('xfetch') || (this.rivals?.includes(name) ?? true));
  }

  /** Whether --match keeps this cell. */
  wants(subject: string, scenario: string): boolean {
    return this.options.match?.test(`${subject}: ${scenario}`) ?? true;
  }

  defer(cleanup: () => Promise<void>): void {
    this.cleanups.push(cleanup);
  }

  async close(): Promise<void> {
    for (const cleanup of this.cleanups.splice(0).reverse()) await cleanup();
  }
}

/** Every item once a round, each round starting one further on, so that drift in the machine favours none. */
export function* interleave<Item>(items: Item[], rounds: number): Generator<Item> {
  for (let round = 0; round < rounds; round++) {
    for (let index = 0; index < items.length; index++) yield items[(index + round) % items.length];
  }
}
