import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Run } from './run.js';

const REPLY_DELAY_MS = 20;
const IDLE_MS = 1500;
/** The head of a command: its name, and the hash of the script that it runs, if any. */
const COMMAND = /\*\d+\r\n\$\d+\r\n(\w+)\r\n(?:\$40\r\n([\da-f]{40}))?/g;

export interface RoundTripCounter {
  url: string;
  /** Watches the idle clients. The scripts that they run unasked, such as a heartbeat, are not counted from then on. */
  learnBackground(): Promise<void>;
  /** Round trips that `work` causes, those it leaves running included. */
  count(work: () => Promise<unknown>): Promise<number>;
}

/**
 * A proxy in front of Redis that holds each reply back, so that all the commands which a client can send without
 * waiting count as one trip. Subscriptions and PINGs are background traffic and are not counted.
 */
export async function countRoundTrips(run: Run, redisUrl: string): Promise<RoundTripCounter> {
  const url = new URL(redisUrl);
  const target = { host: url.hostname, port: Number(url.port), noDelay: true };
  const background = new Set(['ping']);
  let learning = false;
  let trips = 0;

  const server = createServer({ noDelay: true }, (client) => {
    const redis = connect(target);
    let subscribed = false;
    let awaitingReply = false;
    client.on('data', (chunk) => {
      const text = chunk.toString('latin1');
      subscribed ||= /\r\n[ps]?subscribe\r\n/i.test(text);
      const commands = [...text.matchAll(COMMAND)];
      for (const [, , script] of learning ? commands : []) if (script) background.add(script);
      const isWork = commands.some(([, name, script]) => !background.has(script ?? name.toLowerCase()));
      if (isWork && !awaitingReply && !subscribed) {
        trips++;
        awaitingReply = true;
      }
      redis.write(chunk);
    });
    redis.on('data', (chunk) =>
      setTimeout(() => {
        awaitingReply = false;
        client.write(chunk);
      }, REPLY_DELAY_MS),
    );
    client.on('error', () => redis.destroy()).on('close', () => redis.destroy());
    redis.on('error', () => client.destroy()).on('close', () => client.destroy());
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  run.defer(async () => void server.close());

  url.host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    url: url.href,
    async learnBackground() {
      learning = true;
      await sleep(IDLE_MS);
      learning = false;
    },
    async count(work) {
      const before = trips;
      await work();
      await sleep(3 * REPLY_DELAY_MS);
      return trips - before;
    },
  };
}
