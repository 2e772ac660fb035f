import { type ChildProcess, execFileSync, spawn, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';

const START_TIMEOUT_MS = 60_000;
const KEPT_OUTPUT_CHARS = 16_000;

/**
 * Keeps the last line it was sent, a command that ends the program, and runs it when its input closes. The system
 * closes that pipe however this process ends, SIGKILL included.
 */
const WATCHDOG = `
  while read -r line; do end=$line; done
  if [ -n "$end" ]; then $end; sleep 1; fi
  rm -rf "$0"`;

export interface Launch {
  command: string;
  args: string[];
  /** Matches the program's output once it serves. */
  ready: RegExp;
  /** Ends the program at once, with its own children. Default: SIGKILL. */
  endSignal?: NodeJS.Signals;
  /** The command is `docker run`, with `containerName` as the name. */
  inDocker?: boolean;
  options?: SpawnOptions;
}

/** Runs one program at a time beside a temporary folder. Neither outlives this process. */
export class Supervisor {
  readonly dir: string;
  readonly containerName: string;
  /** The end of what the program has written. */
  output = '';
  private readonly watchdog: ChildProcess;
  private readonly watchdogExit: Promise<unknown>;
  private running?: { launch: Launch; child: ChildProcess; closed: Promise<unknown> };

  constructor(private readonly name: string) {
    this.dir = mkdtempSync(join(tmpdir(), `xfetch-${name}-`));
    this.containerName = basename(this.dir);
    this.watchdog = spawn('/bin/sh', ['-c', WATCHDOG, this.dir], {
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    this.watchdogExit = once(this.watchdog, 'exit');
    this.watchdog.unref();
  }

  /** Resolves once the program is ready. Otherwise cleans up and rejects with the program's output. */
  async start(launch: Launch): Promise<void> {
    if (this.watchdog.stdin?.writableEnded) throw new Error(`${this.name} was stopped for good: start a new one.`);
    // In a process group of its own, it misses the terminal's Ctrl-C, so its owner decides the order of stopping.
    const child = spawn(launch.command, launch.args, {
      cwd: this.dir,
      ...launch.options,
      detached: true,
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    const closed = new Promise((resolve) => child.once('close', resolve)).then(() => {
      this.running = undefined;
      this.watchdog.stdin?.write('\n');
    });
    this.running = { launch, child, closed };
    const signal = (launch.endSignal ?? 'SIGKILL').slice('SIG'.length);
    const end = launch.inDocker ? `docker rm -fv ${this.containerName}` : `kill -s ${signal} ${child.pid}`;
    this.watchdog.stdin?.write(`${end}\n`);
    try {
      await this.untilReady(child, launch.ready);
    } catch (error) {
      await this.stop();
      throw new Error(`${this.name} did not start: ${(error as Error).message}\n${this.output}`, { cause: error });
    }
  }

  signal(signal: NodeJS.Signals): void {
    if (!this.running?.launch.inDocker) this.running?.child.kill(signal);
    else
      execFileSync('docker', ['kill', '--signal', signal, this.containerName], { stdio: 'ignore', env: process.env });
  }

  /** Ends the program, if it runs, and keeps the folder. */
  async end(signal?: NodeJS.Signals): Promise<void> {
    if (!this.running) return;
    const { launch, closed } = this.running;
    this.signal(signal ?? launch.endSignal ?? 'SIGKILL');
    await closed;
  }

  /** Ends the program and removes the folder. Safe to call twice. */
  async stop(): Promise<void> {
    await this.end();
    this.watchdog.ref();
    this.watchdog.stdin?.end();
    await this.watchdogExit;
  }

  private untilReady(child: ChildProcess, ready: RegExp): Promise<void> {
    this.output = '';
    let timer: NodeJS.Timeout;
    return new Promise<void>((resolve, reject) => {
      timer = setTimeout(() => reject(new Error(`not ready after ${START_TIMEOUT_MS} ms`)), START_TIMEOUT_MS);
      child.once('error', reject).once('close', (code, signal) => reject(new Error(`it exited (${code ?? signal})`)));
      for (const stream of [child.stdout, child.stderr]) {
        stream?.setEncoding('utf8').on('data', (text: string) => {
          this.output = this.output.slice(-KEPT_OUTPUT_CHARS) + text;
          if (ready.test(this.output)) resolve();
        });
      }
    }).finally(() => clearTimeout(timer));
  }
}
