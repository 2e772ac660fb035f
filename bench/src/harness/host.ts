// Entry point of every measured process: loads one probe and runs its exports for the parent.
import type { Reply, Request } from './probe.js';
import * as profiler from './profiler.js';

type Exports = Record<string, (...args: unknown[]) => unknown>;

const probe = import(`../probes/${process.argv[2]}.js`).then((module: Exports): Exports => ({
  ...profiler,
  ...module,
}));

async function answer({ id, name, args }: Request): Promise<Reply> {
  try {
    return { id, result: await (await probe)[name](...args) };
  } catch (error) {
    return { id, error: error instanceof Error ? (error.stack ?? error.message) : String(error) };
  }
}

process.on('message', (request: Request) => void answer(request).then((reply) => process.send?.(reply)));
// How the parent stops a probe. It also covers a parent that died.
process.on('disconnect', () => process.exit());
