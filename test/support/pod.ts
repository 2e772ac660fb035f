import { fork } from 'node:child_process';
import { once } from 'node:events';
import { relative, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { XFetchOptions } from 'nestjs-xfetch';

export type Pod = Awaited<ReturnType<typeof startPod>>;

const running = new Set<() => Promise<void>>();

/**
 * Runs a program that calls `servePod` as a process of its own, from the output of `npm run compile`.
 * `program` is the URL of its source, as in `new URL('./shop.pod.ts', import.meta.url)`.
 */
export async function startPod(
  program: URL,
  options: XFetchOptions & { redis: unknown },
  { env = {}, execArgv = [] }: { env?: Record<string, string>; execArgv?: string[] } = {},
) {
  const built = resolve('build', relative('.', fileURLToPath(program))).replace(/\.ts$/, '.js');
  const child = fork(built, [JSON.stringify(options)], {
    execArgv,
    env: { ...process.env, NO_COLOR: '1', ...env },
    serialization: 'advanced',
    stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
  });
  let output = '';
  child.stdout!.on('data', (chunk) => (output += chunk));
  child.stderr!.on('data', (chunk) => (output += chunk));

  const waiting = new Map<number, { resolve: (value: any) => void; reject: (error: unknown) => void }>();
  const answerTo = (id: number) => new Promise<any>((resolve, reject) => waiting.set(id, { resolve, reject }));
  child.on('message', ({ id, value, error }: any) => {
    if (error) waiting.get(id)!.reject(error);
    else waiting.get(id)!.resolve(value);
    waiting.delete(id);
  });
  const exited = once(child, 'exit').then(([code]) => {
    running.delete(kill);
    for (const { reject } of waiting.values()) reject(new Error(`The pod exited with ${code}:\n${output}`));
    return code as number | null;
  });
  const kill = async () => {
    child.kill('SIGKILL');
    await exited;
  };
  running.add(kill);
  await answerTo(0);

  let lastId = 0;
  return {
    /** Runs one of the program's commands, or a method of `XFetchCacheService`. */
    run<T = any>(command: string, ...args: unknown[]): Promise<T> {
      const answer = answerTo(++lastId);
      child.send({ id: lastId, command, args }, (error) => error && waiting.get(lastId)?.reject(error));
      return answer;
    },
    output: () => output,
    kill,
    freeze: () => void child.kill('SIGSTOP'),
    thaw: () => void child.kill('SIGCONT'),
    /** Calls `app.close()`, and gives the exit code once the process has ended by itself. */
    close(): Promise<number | null> {
      child.send({ command: 'close' });
      return exited;
    },
  };
}

/** For `afterEach`. */
export async function killPods() {
  await Promise.all([...running].map((kill) => kill()));
}
