import { Cluster, type Redis } from 'ioredis';

/** Corrects what ioredis does wrong, in a client and in its duplicates, on which BullMQ waits for jobs. */
export function mended<Client extends Redis | Cluster>(client: Client): Client {
  if (client instanceof Cluster) client.on('+node', mendNode);
  else mendNode(client);
  const duplicate = client.duplicate.bind(client) as (...args: unknown[]) => Client;
  return Object.assign(client, { duplicate: (...args: unknown[]) => mended(duplicate(...args)) });
}

function mendNode(node: Redis): void {
  // After a refused SELECT it would carry on in database 0, among another app's keys and jobs.
  node.on('error', (error: Error & { command?: { name: string } }) => {
    if (error.command?.name === 'select') node.stream.destroy();
  });
  // Version 5 leaves `socketTimeout` running on a closed socket, where it holds the process or ends the next socket.
  node.on('close', () => {
    const timed = node as unknown as { socketTimeoutTimer?: NodeJS.Timeout };
    clearTimeout(timed.socketTimeoutTimer);
    timed.socketTimeoutTimer = undefined;
  });
}
