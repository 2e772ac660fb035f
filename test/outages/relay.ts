import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { own } from './rig.js';

interface Route {
  readonly near: Socket;
  readonly far: Socket;
  subscribed: boolean;
  /** What the pod has sent since the route was stalled. */
  delayed?: Buffer[];
}

/** The network between one pod and a test's own Redis. */
export async function relay(port: number) {
  const routes = new Set<Route>();
  let refusing = false;
  let trap: { text: string; sprung: (route: Route) => void } | undefined;

  const listener = createServer((near) => {
    if (refusing) return void near.destroy();
    const far = connect(port, '127.0.0.1').setNoDelay();
    const route: Route = { near: near.setNoDelay(), far, subscribed: false };
    routes.add(route);
    near.on('data', (chunk: Buffer) => {
      route.subscribed ||= chunk.includes('subscribe');
      if (trap && chunk.includes(trap.text)) {
        route.delayed = [];
        trap.sprung(route);
        trap = undefined;
      }
      if (route.delayed) route.delayed.push(chunk);
      else far.write(chunk);
    });
    far.on('data', (chunk) => route.delayed || near.write(chunk));
    near.on('error', () => {}).on('close', () => route.delayed || far.destroy());
    far.on('error', () => {}).on('close', () => (near.destroy(), routes.delete(route)));
  });
  await once(listener.listen(0, '127.0.0.1'), 'listening');

  const cut = () => {
    refusing = true;
    for (const { far } of routes) far.destroy();
  };
  return own({
    url: `redis://127.0.0.1:${(listener.address() as AddressInfo).port}`,
    cut,
    /** With `newPort`, the address now leads to another server. */
    mend(newPort = port) {
      port = newPort;
      refusing = false;
    },
    /** Subscriptions stay open and carry nothing. */
    muteSubscriptions() {
      for (const route of routes) if (route.subscribed) route.delayed = [];
    },
    /** Holds up the next request that contains `text`, and all that follows it on that connection. */
    async stallAt(text: string) {
      const route = await new Promise<Route>((sprung) => (trap = { text, sprung }));
      const { near, far, delayed } = route;
      return {
        /** Lets the connection carry on. */
        release: () => void ((route.delayed = undefined), far.write(Buffer.concat(delayed!))),
        /** Resets the pod's end, while the request is still on its way. */
        reset: () => void near.destroy(),
        /** Resolves once Redis has answered it. The pod never hears the answer. */
        deliver: () => (far.write(Buffer.concat(delayed!)), once(far, 'data')),
      };
    },
    stop: () => (cut(), listener.close()),
  });
}
