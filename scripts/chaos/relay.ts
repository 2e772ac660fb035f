import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

interface Wire {
  readonly sockets: readonly [client: Socket, server: Socket];
  isSubscription: boolean;
}

/** Carries one pod's connections to a Redis on loopback, and can stall them as a network does. */
export class Relay {
  private readonly wires = new Set<Wire>();
  private readonly server = createServer({ noDelay: true }, (client) => this.accept(client));
  private stalled: 'nothing' | 'subscriptions' | 'everything' = 'nothing';

  /** New connections go to `port`, as it is at the time. */
  constructor(public port: number) {}

  /** Gives the URL to use in place of the server's. */
  async listen(): Promise<string> {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    return `redis://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  /** Stalled connections stay open, and what was sent on them arrives later. */
  stall(what: Relay['stalled']): void {
    this.stalled = what;
    for (const wire of this.wires) this.apply(wire);
  }

  close(): void {
    this.server.close();
    for (const { sockets } of this.wires) for (const socket of sockets) socket.destroy();
  }

  private accept(client: Socket): void {
    const server = connect({ host: '127.0.0.1', port: this.port, noDelay: true });
    const wire: Wire = { sockets: [client, server], isSubscription: false };
    this.wires.add(wire);
    for (const [from, to] of [wire.sockets, [server, client]]) {
      from.on('data', (data) => to.write(data)).on('error', () => undefined);
      from.on('close', () => {
        this.wires.delete(wire);
        to.resume().end();
      });
    }
    client.on('data', (data) => {
      if (wire.isSubscription || !data.includes('\r\nsubscribe\r\n')) return;
      wire.isSubscription = true;
      this.apply(wire);
    });
    this.apply(wire);
  }

  private apply({ sockets, isSubscription }: Wire): void {
    const isStalled = this.stalled === 'everything' || (this.stalled === 'subscriptions' && isSubscription);
    for (const socket of sockets) {
      if (isStalled) socket.pause();
      else socket.resume();
    }
  }
}
