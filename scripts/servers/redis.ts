import { writeFileSync } from 'node:fs';
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import { freePort } from './free-port.js';
import { locate } from './locate.js';
import { type Launch, Supervisor } from './supervisor.js';

export interface RedisOptions {
  /** Server arguments, which override the defaults. Files that they name belong under the system's temp folder. */
  args?: string[];
  port?: number;
  program?: 'redis-server' | 'valkey-server';
}

export interface RedisServer {
  /** Plain `redis://`, whatever `args` say about TLS or a password. */
  readonly url: string;
  readonly port: number;
  readonly dir: string;
  /** Ends the server, frozen or not, and removes `dir`. */
  stop(): Promise<void>;
  /** SIGKILL. Keeps `dir`. */
  kill(): Promise<void>;
  /** Kills the server if it runs, and starts it on the same port and `dir`. */
  restart(): Promise<void>;
  /** SIGSTOP: connections stay open and nothing answers. */
  freeze(): void;
  thaw(): void;
}

/** A Redis of one's own on loopback, which saves nothing unless `args` or a SAVE ask for it. */
export function startRedis(options: RedisOptions = {}): Promise<RedisServer> {
  return start(options, undefined);
}

/** A Sentinel from the text of its configuration file, which needs no `port`, `bind` or `dir`. */
export function startSentinel(config: string, options: RedisOptions = {}): Promise<RedisServer> {
  return start(options, config);
}

async function start(options: RedisOptions, sentinelConfig: string | undefined): Promise<RedisServer> {
  const { program = 'redis-server', args: ownArgs = [] } = options;
  const source = await locate(program);
  const port = options.port ?? (await freePort());
  const supervisor = new Supervisor(program);
  const { dir } = supervisor;

  let role = ['--save', '', '--appendonly', 'no'];
  if (sentinelConfig !== undefined) {
    const file = join(dir, 'sentinel.conf');
    writeFileSync(file, `${sentinelConfig}\n`);
    role = [file, '--sentinel'];
  }
  const argsFor = (bind: string): string[] => [...role, '--port', `${port}`, '--bind', bind, '--dir', dir, ...ownArgs];
  // The log tells readiness, as no one command can under TLS, a password or a replica's first sync.
  const ready = /Ready to accept connections|Sentinel ID is/;

  let launch: Launch;
  if ('bin' in source) {
    launch = { command: join(source.bin, program), args: argsFor('127.0.0.1'), ready };
  } else {
    // Servers that may talk to each other need the host's network. A lone one publishes a port, which works everywhere.
    const alone = ownArgs.length === 0 && sentinelConfig === undefined;
    const network = alone ? ['-p', `127.0.0.1:${port}:${port}`] : ['--network', 'host'];
    const { uid, gid } = userInfo();
    const files = ['--user', `${uid}:${gid}`, '-v', `${tmpdir()}:${tmpdir()}`, '--entrypoint', program];
    const run = ['run', '--rm', '--name', supervisor.containerName, ...network, ...files, source.image];
    launch = { command: 'docker', args: [...run, ...argsFor(alone ? '0.0.0.0' : '127.0.0.1')], ready, inDocker: true };
  }

  await supervisor.start(launch);
  return {
    url: `redis://127.0.0.1:${port}`,
    port,
    dir,
    stop: () => supervisor.stop(),
    kill: () => supervisor.end(),
    restart: () => supervisor.end().then(() => supervisor.start(launch)),
    freeze: () => supervisor.signal('SIGSTOP'),
    thaw: () => supervisor.signal('SIGCONT'),
  };
}
