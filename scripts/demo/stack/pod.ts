import { type ChildProcess, fork } from 'node:child_process';
import { createInterface } from 'node:readline';
import type { ListStored, PodMessage } from '../pods/messages.js';

const STOP_TIMEOUT_MS = 15_000;

export interface PodListeners {
  onLog(line: string): void;
  onStored(event: ListStored): void;
}

/** One of the programs in ../pods, as a child process. */
export class Pod {
  private constructor(
    private readonly child: ChildProcess,
    private readonly exited: Promise<unknown>,
  ) {}

  static async start(program: string, env: Record<string, string>, listeners: PodListeners): Promise<Pod> {
    const path = (name: string): URL => new URL(`../pods/${name}.js`, import.meta.url);
    // Detached, it misses the terminal's Ctrl-C, and the demo stops it before the servers that it needs.
    const child = fork(path(program), {
      env: { ...process.env, LISTEN_HOST: '127.0.0.1', NO_COLOR: '1', ...env },
      execArgv: ['--import', path('preload').href],
      detached: true,
      silent: true,
    });
    for (const input of [child.stdout!, child.stderr!]) {
      createInterface({ input }).on('line', (line) => listeners.onLog(`[${program}] ${line}`));
    }
    const exited = new Promise((resolve) => child.once('close', resolve));
    await new Promise<void>((resolve, reject) => {
      child.on('message', (message: PodMessage) =>
        message.type === 'ready' ? resolve() : listeners.onStored(message),
      );
      child.on('error', reject).once('close', () => reject(new Error(`The ${program} pod exited while starting.`)));
    });
    return new Pod(child, exited);
  }

  get running(): boolean {
    return this.child.exitCode === null && this.child.signalCode === null;
  }

  /** As an orchestrator would: SIGTERM, and SIGKILL after a grace period. */
  async stop(): Promise<void> {
    this.child.kill('SIGTERM');
    const timer = setTimeout(() => this.child.kill('SIGKILL'), STOP_TIMEOUT_MS);
    await this.exited;
    clearTimeout(timer);
  }
}
