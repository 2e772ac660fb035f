import { execFile } from 'node:child_process';
import { existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';

const run = promisify(execFile);

const PROGRAMS = {
  'redis-server': { image: 'redis:8', conda: 'redis-server', apt: 'redis-server', brew: 'redis' },
  'valkey-server': { image: 'valkey/valkey:8', conda: 'valkey-server', apt: 'valkey-server', brew: 'valkey' },
  postgres: { image: 'postgres:17', conda: 'postgresql', apt: 'postgresql', brew: 'postgresql@17' },
};

export type Program = keyof typeof PROGRAMS;

/** Where a program comes from: a folder of binaries, or an image that Docker has pulled. */
export type Source = { bin: string } | { image: string };

export class MissingProgramError extends Error {
  constructor(program: Program) {
    const { apt, brew } = PROGRAMS[program];
    const install = process.platform === 'darwin' ? `brew install ${brew}` : `sudo apt-get install ${apt}`;
    super(`${program} is not installed, and neither Docker nor micromamba could supply it. Run: ${install}`);
  }
}

export const isRoot = process.getuid?.() === 0;

const fetching: Partial<Record<Program, Promise<Source | undefined>>> = {};

/** Tries installed binaries, a running Docker, then micromamba. */
export async function locate(program: Program): Promise<Source> {
  const source = installed(program) ?? (await fetchOnce(program));
  if (!source) throw new MissingProgramError(program);
  return source;
}

/** Servers that start together share one fetch, as two would write to the same folder. */
function fetchOnce(program: Program): Promise<Source | undefined> {
  const fetch = async (): Promise<Source | undefined> => (await fromDocker(program)) ?? fromMicromamba(program);
  return (fetching[program] ??= fetch().finally(() => delete fetching[program]));
}

function installed(program: Program): Source | undefined {
  const folders = [...(process.env.PATH ?? '').split(delimiter), ...unlinkedPostgresFolders()];
  const needed = program === 'postgres' ? ['postgres', 'initdb'] : [program];
  const bin = folders.find((folder) => folder && needed.every((file) => existsSync(join(folder, file))));
  return bin ? { bin } : undefined;
}

/** Debian and Homebrew keep the Postgres server off the PATH. Newest version first. */
function unlinkedPostgresFolders(): string[] {
  return ['/usr/lib/postgresql', '/opt/homebrew/opt', '/usr/local/opt']
    .filter((parent) => existsSync(parent))
    .flatMap((parent) => readdirSync(parent).map((name) => join(parent, name, 'bin')))
    .filter((folder) => folder.includes('postgresql'))
    .sort((a, b) => b.localeCompare(a, 'en', { numeric: true }));
}

async function fromDocker(program: Program): Promise<Source | undefined> {
  const { image } = PROGRAMS[program];
  if (!(await succeeds('docker', ['info'], 10_000))) return undefined;
  const present =
    (await succeeds('docker', ['image', 'inspect', image], 10_000)) ||
    (await fetches(image, 'docker', ['pull', image]));
  return present ? { image } : undefined;
}

async function fromMicromamba(program: Program): Promise<Source | undefined> {
  const { conda } = PROGRAMS[program];
  // Root runs Postgres as an unprivileged user, who cannot reach root's home.
  const prefix = join(isRoot ? '/var/cache' : join(homedir(), '.cache'), 'nestjs-xfetch', conda);
  const complete = join(prefix, '.complete');
  if (!existsSync(complete)) {
    if (!(await succeeds('micromamba', ['--version'], 10_000))) return undefined;
    // What an interrupted fetch left would be refused as a prefix.
    rmSync(prefix, { recursive: true, force: true });
    const create = ['create', '-y', '-q', '-p', prefix, '--override-channels', '-c', 'conda-forge', conda];
    if (!(await fetches(conda, 'micromamba', create))) return undefined;
    writeFileSync(complete, '');
  }
  return { bin: join(prefix, 'bin') };
}

function succeeds(command: string, args: string[], timeout: number): Promise<boolean> {
  return run(command, args, { timeout, env: process.env }).then(
    () => true,
    () => false,
  );
}

async function fetches(what: string, command: string, args: string[]): Promise<boolean> {
  process.stderr.write(`Fetching ${what} with ${command}, once...\n`);
  try {
    await run(command, args, { timeout: 600_000, env: process.env });
    return true;
  } catch (error) {
    process.stderr.write(`${(error as Error).message}\n`);
    return false;
  }
}
