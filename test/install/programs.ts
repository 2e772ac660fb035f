import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';

export interface RunOptions {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  timeout?: number;
}

/** Gives what the program printed. It rejects with that too, when the program fails or does not exit in time. */
export function run(
  command: string,
  args: string[],
  { cwd, env, timeout = 900_000 }: RunOptions = {},
): Promise<string> {
  return new Promise((resolve, reject) => {
    execFile(command, args, { cwd, env, timeout, killSignal: 'SIGKILL' }, (error, stdout, stderr) => {
      if (!error) return resolve(stdout + stderr);
      const end = error.killed ? `did not exit in ${timeout} ms` : `failed (${error.code ?? error.signal})`;
      reject(new Error(`${command} ${args.join(' ')} ${end}\n${stdout}${stderr}`));
    });
  });
}

/** A user's environment, in which `node` and `npm` are of this major and nothing of the checkout is on the PATH. */
export async function environmentOf(major: number): Promise<NodeJS.ProcessEnv> {
  const folders = process.env.PATH!.split(delimiter).filter((folder) => !folder.includes('node_modules'));
  const inherited = Object.entries(process.env).filter(([name]) => !/^(npm_(?!config)|NODE_(ENV|PATH)$)/.test(name));
  const env = { ...Object.fromEntries(inherited), PATH: [await nodeFolder(major), ...folders].join(delimiter) };
  const version = await run('node', ['--version'], { env });
  if (!version.startsWith(`v${major}.`)) throw new Error(`Wanted Node ${major}, and found ${version}`);
  return env;
}

async function nodeFolder(major: number): Promise<string> {
  if (process.version.startsWith(`v${major}.`)) return dirname(process.execPath);
  const prefix = join(homedir(), '.cache', 'nestjs-xfetch', `node-${major}`);
  if (!existsSync(join(prefix, 'bin', 'node'))) {
    const create = ['create', '-y', '-q', '-p', prefix, '--override-channels', '-c', 'conda-forge', `nodejs=${major}`];
    await run('micromamba', create).catch((cause: unknown) => {
      throw new Error(`Node ${major} could not be fetched from conda-forge. Is micromamba on the PATH?`, { cause });
    });
  }
  return join(prefix, 'bin');
}
