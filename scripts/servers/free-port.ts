import { randomInt } from 'node:crypto';
import { createServer } from 'node:net';

const CLUSTER_BUS_OFFSET = 10_000;
const handedOut = new Set<number>();

/**
 * A loopback port that is free, along with the port that Redis Cluster derives from it. Both lie below the range that
 * the system gives to outgoing connections, so none of those takes a server's port while it restarts.
 */
export async function freePort(): Promise<number> {
  for (let attempt = 0; attempt < 1000; attempt++) {
    const port = randomInt(12_000, 22_000);
    if (handedOut.has(port)) continue;
    handedOut.add(port);
    if ((await isFree(port)) && (await isFree(port + CLUSTER_BUS_OFFSET))) return port;
  }
  throw new Error('No free port on 127.0.0.1 between 12000 and 22000.');
}

function isFree(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const probe = createServer().once('error', () => resolve(false));
    probe.listen(port, '127.0.0.1', () => probe.close(() => resolve(true)));
  });
}
