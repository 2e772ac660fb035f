import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';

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

type Exported<Member> = Extract<Member, (...args: never[]) => unknown>;

const HOST = fileURLToPath(new URL('host.js', import.meta.url));

/** A process of its own that runs the exports of one module under probes/. */
export class Probe<Module> {
  private readonly child: ChildProcess;
  private readonly exited: Promise<unknown>;
  private readonly waiting = new Map<number, (reply: Reply) => void>();

  constructor(
    module: string,
    readonly label: string,
  ) {
    // The child's stdout goes to stderr, which keeps the report on stdout clean.
    this.child = fork(HOST, [module], { execArgv: ['--expose-gc'], stdio: ['ignore', 2, 2, 'ipc'] });
    this.exited = once(this.child, 'exit');
    this.child.on('message', (reply: Reply) => this.waiting.get(reply.id)?.(reply));
  }

  async call<Name extends keyof Module & string>(
    name: Name,
    ...args: Parameters<Exported<Module[Name]>>
  ): Promise<Awaited<ReturnType<Exported<Module[Name]>>>> {
    const id = this.waiting.size;
    const answered = new Promise<Reply>((resolve) => this.waiting.set(id, resolve));
    // A process that is gone is reported below.
    this.child.send({ id, name, args }, () => {});
    const reply = await Promise.race([answered, this.exited.then((): Reply => ({ id, error: 'the process exited' }))]);
    if (reply.error !== undefined) throw new Error(`${this.label}, ${name}(): ${reply.error}`);
    return reply.result as Awaited<ReturnType<Exported<Module[Name]>>>;
  }

  async stop(): Promise<void> {
    if (this.child.connected) this.child.disconnect();
    await this.exited;
  }
}
