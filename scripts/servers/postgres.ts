import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { chownSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { freePort } from './free-port.js';
import { isRoot, locate } from './locate.js';
import { Supervisor } from './supervisor.js';

const NOBODY = 65_534;
// The data is thrown away, so nothing needs to reach the disk.
const SETTINGS = ['fsync=off', 'synchronous_commit=off', 'full_page_writes=off'].flatMap((setting) => ['-c', setting]);
// The image first runs a server for its own set-up, which does not listen on TCP.
const READY = /listening on IPv4[^]*ready to accept connections/;

export interface PostgresServer {
  readonly url: string;
  /** Ends the server and removes its data. */
  stop(): Promise<void>;
}

/** An empty Postgres of one's own on loopback, behind a random password. */
export async function startPostgres(): Promise<PostgresServer> {
  const source = await locate('postgres');
  const port = await freePort();
  const password = randomUUID();
  const supervisor = new Supervisor('postgres');
  const common = { ready: READY, endSignal: 'SIGQUIT' } as const;

  if ('bin' in source) {
    const { dir } = supervisor;
    // Postgres refuses to run as root. Without a valid locale it also refuses to run on macOS.
    const options = { cwd: dir, env: { ...process.env, LC_ALL: 'C' }, ...(isRoot && { uid: NOBODY, gid: NOBODY }) };
    try {
      writeFileSync(join(dir, 'password'), password, { mode: 0o600 });
      if (isRoot) for (const path of [dir, join(dir, 'password')]) chownSync(path, NOBODY, NOBODY);
      const init = ['-D', 'data', '-U', 'postgres', '--pwfile=password', '--auth=scram-sha-256', '-E', 'UTF8', '-N'];
      await promisify(execFile)(join(source.bin, 'initdb'), init, options);
    } catch (error) {
      await supervisor.stop();
      throw error;
    }
    const args = ['-D', 'data', '-h', '127.0.0.1', '-p', `${port}`, '-k', '', ...SETTINGS];
    await supervisor.start({ ...common, command: join(source.bin, 'postgres'), args, options });
  } else {
    const run = ['run', '--rm', '--name', supervisor.containerName, '-p', `127.0.0.1:${port}:5432`];
    const args = [...run, '-e', 'POSTGRES_PASSWORD', source.image, ...SETTINGS];
    const options = { env: { ...process.env, POSTGRES_PASSWORD: password } };
    await supervisor.start({ ...common, command: 'docker', args, options, inDocker: true });
  }

  return { url: `postgres://postgres:${password}@127.0.0.1:${port}/postgres`, stop: () => supervisor.stop() };
}
