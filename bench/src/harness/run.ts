import { fork } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';

export interface Options {
  quick: boolean;
  /** Leaves the peers out. */
  ours: boolean;
  /** Keeps only the cells whose "subject: scenario" matches, in the suites that have many. */
  match?: RegExp;
  profileDir?: string;
  traces?: string;
}

export interface Request {
  id: number;
  name: string;
  args: unknown[];
}
export interface Reply {
  id: number;
  result?: unknown;
  error?: string;
}

type Exported = (...args: never[]) => unknown;

/** A process of its own that runs the exports of one module under probes/. */
export interface Probe<Module> {
  call<Name extends keyof Module & string>(
    name: Name,
    ...args: Parameters<Extract<Module[Name], Exported>>
  ): Promise<Awaited<ReturnType<Extract<Module[Name], Exported>>>>;
  stop(): Promise<void>;
}

interface Launcher {
  startRedis(): Promise<{ url: string; stop(): Promise<void> }>;
}

const HOST = fileURLToPath(new URL('host.js', import.meta.url));
const LAUNCHER = new URL('../../../build/scripts/servers/redis.js', import.meta.url).href;

/** One suite's run. Owns the servers and processes that the suite starts. */
export class Run {
  private readonly cleanups: (() => Promise<void>)[] = [];

  constructor(
    private readonly suite: string,
    readonly options: Options,
  ) {}

  /** Starts an empty Redis and gives its URL. */
  async redis(): Promise<string> {
    const server = await ((await import(LAUNCHER)) as Launcher).startRedis();
    this.defer(() => server.stop());
    return server.url;
  }

  probe<Module>(module: string, label: string): Probe<Module> {
    const { profileDir } = this.options;
    const profile = `${this.suite}-${label}.cpuprofile`.replaceAll(/[^\w.]+/g, '-');
    const profiling = profileDir ? ['--cpu-prof', `--cpu-prof-dir=${profileDir}`, `--cpu-prof-name=${profile}`] : [];
    // The child's stdout goes to stderr, which keeps the report on stdout clean.
    const child = fork(HOST, [module], { execArgv: ['--expose-gc', ...profiling], stdio: ['ignore', 2, 2, 'ipc'] });
    const exited = once(child, 'exit');
    const waiting = new Map<number, (reply: Reply) => void>();
    child.on('message', (reply: Reply) => waiting.get(reply.id)?.(reply));

    const call = async (name: string, ...args: unknown[]): Promise<unknown> => {
      const id = waiting.size;
      const answered = new Promise<Reply>((resolve) => waiting.set(id, resolve));
      child.send({ id, name, args });
      const reply = await Promise.race([answered, exited.then((): Reply => ({ id, error: 'the process exited' }))]);
      if (reply.error !== undefined) throw new Error(`${label}, ${name}(): ${reply.error}`);
      return reply.result;
    };
    const stop = async (): Promise<void> => {
      if (child.connected) child.disconnect();
      await exited;
    };
    this.defer(stop);
    return { call, stop } as Probe<Module>;
  }

  /** Whether the command line keeps this cell. */
  wants(subject: string, scenario = ''): boolean {
    if (this.options.ours && !subject.startsWith('xfetch')) return false;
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
