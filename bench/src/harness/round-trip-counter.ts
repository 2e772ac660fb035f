import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Run } from './run.js';

const REPLY_DELAY_MS = 20;
const PING = /^\*\d\r\n\$4\r\nping\r\n/i;

export interface RoundTripCounter {
  url: string;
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
  let trips = 0;

  const server = createServer({ noDelay: true }, (client) => {
    const redis = connect(target);
    let subscribed = false;
    let awaitingReply = false;
    client.on('data', (chunk) => {
      const text = chunk.toString('latin1');
      subscribed ||= /\r\n[ps]?subscribe\r\n/i.test(text);
      if (!awaitingReply && !subscribed && !PING.test(text)) {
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
    async count(work) {
      const before = trips;
      await work();
      await sleep(3 * REPLY_DELAY_MS);
      return trips - before;
    },
  };
}
