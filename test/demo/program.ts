import { spawn } from 'node:child_process';
import { until as untilWithin } from '../support/waiting.js';

/** Whole programs start here, which takes long on a busy machine. */
export const until = <T>(condition: () => T | Promise<T>) => untilWithin(condition, 100_000);

/** Runs a command line that starts with `node`. It sees no server of the user's, only those in `env`. */
export function runNode([node, ...args]: string[], env: Record<string, string> = {}) {
  if (node !== 'node') throw new Error(`Not a Node command: ${node}`);
  const { REDIS_URL: _redis, DATABASE_URL: _database, PORT: _port, ...inherited } = process.env;
  const child = spawn(process.execPath, args, { env: { ...inherited, ...env }, stdio: ['ignore', 'pipe', 'pipe'] });
  const program = {
    output: '',
    exited: new Promise<number | null>((resolve) => child.once('close', resolve)),
    stop: (signal: NodeJS.Signals = 'SIGTERM') => (child.kill(signal), program.exited),
  };
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (program.output += chunk));
  return program;
}

export type Program = ReturnType<typeof runNode>;

export async function http(url: string, method = 'GET', body?: unknown): Promise<{ status: number; body: any }> {
  const json =
    body === undefined ? {} : { headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
  const response = await fetch(url, { method, ...json });
  const text = await response.text();
  return {
    status: response.status,
    body: response.headers.get('content-type')?.includes('json') ? JSON.parse(text) : text,
  };
}
