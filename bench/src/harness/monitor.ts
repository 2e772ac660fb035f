import assert from 'node:assert/strict';
import { connect } from 'node:net';
import { createInterface } from 'node:readline';
import type { Redis } from 'ioredis';

export interface Command {
  /** In lower case. */
  name: string;
  /** As MONITOR quotes it. */
  firstArgument?: string;
  inScript: boolean;
}

const LINE = /^\+[\d.]+ \[\d+ (\S+)\] "([^"]*)"(?: "([^"]*)")?/;
const END = 'end-of-monitoring';

/**
 * Every command that Redis runs during `work`. It reads MONITOR from a socket of its own, because ioredis 5 throws when
 * the first command arrives in one chunk with MONITOR's reply.
 */
export async function monitor(redis: Redis, work: () => Promise<unknown>): Promise<Command[]> {
  const socket = connect(redis.options.port!, redis.options.host);
  try {
    const lines = createInterface({ input: socket, crlfDelay: Infinity })[Symbol.asyncIterator]();
    socket.write('MONITOR\r\n');
    assert.equal((await lines.next()).value, '+OK');
    const collect = async (): Promise<Command[]> => {
      const commands: Command[] = [];
      for await (const line of lines) {
        const [, source, name, firstArgument] = LINE.exec(line)!;
        if (firstArgument === END) return commands;
        commands.push({ name: name.toLowerCase(), firstArgument, inScript: source === 'lua' });
      }
      throw new Error('Redis ended the monitoring');
    };
    const [commands] = await Promise.all([collect(), work().then(() => redis.echo(END))]);
    return commands;
  } finally {
    socket.destroy();
  }
}
