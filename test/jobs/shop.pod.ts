import { AsyncLocalStorage } from 'node:async_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { getQueueToken } from '@nestjs/bullmq';
import { Injectable } from '@nestjs/common';
import type { Queue } from 'bullmq';
import { XFETCH_QUEUE, XFetchCached } from 'nestjs-xfetch';
import { servePod } from '../support/serve-pod.js';

const { DEPLOY } = process.env;
/** A high beta asks for a refresh at half of the TTL, which leaves a worker time to begin on a busy machine. */
const EARLY = { ttl: '3s', beta: 20 };

const request = new AsyncLocalStorage<{ user: string }>();
const calls: unknown[] = [];
let mode: 'answer' | 'fail' | 'hang' = 'answer';
let release = () => {};
let released: Promise<void>;

async function origin(input: unknown, ms = 250) {
  const serial = calls.push(input);
  if (mode === 'fail') throw new Error(`The origin refused ${JSON.stringify(input)}`);
  await (mode === 'hang' ? released : sleep(ms));
  return { input, pid: process.pid, serial };
}

@Injectable()
class Shop {
  @XFetchCached({ ...EARLY, name: DEPLOY === 'lacking' ? 'other' : 'hot', version: DEPLOY === 'older' ? 1 : 2 })
  hot(input: unknown) {
    return origin(input);
  }

  @XFetchCached({ ...EARLY, name: 'impatient', timeout: '2s' })
  impatient(input: unknown) {
    return origin(input);
  }

  @XFetchCached({ ...EARLY, name: 'lenient', key: () => request.getStore()?.user ?? 'nobody' })
  lenient() {
    return origin(request.getStore()?.user ?? 'nobody');
  }

  @XFetchCached({ ...EARLY, name: 'strict', key: () => request.getStore()!.user })
  strict() {
    return origin(request.getStore()?.user ?? 'nobody');
  }

  /** Once `skipAhead` has aged it, a read asks for a refresh, which no pod takes over during a test. */
  @XFetchCached({ ttl: '10m', beta: 1e9, name: 'patient' })
  patient(input: unknown) {
    return origin(input, 0);
  }
}

await servePod({
  providers: [Shop],
  commands(app, cache) {
    const shop: any = app.get(Shop);
    const queue = app.get<Queue>(getQueueToken(XFETCH_QUEUE));
    const call = (method: string, input: unknown) => request.run({ user: 'ann' }, () => shop[method](input));
    const seen = { reads: 0, waits: 0, errors: 0, values: [] as any[] };
    let reading: NodeJS.Timeout | undefined;
    let adds = 0;
    const addBulk = queue.addBulk.bind(queue);
    queue.addBulk = (jobs) => addBulk(jobs).finally(() => (adds += jobs.length));

    /** A read has waited if the event loop turned before it was answered. */
    async function read(method: string, input: unknown) {
      let turned = false;
      const turn = setImmediate(() => (turned = true));
      try {
        const value = await call(method, input);
        if (!seen.values.some(({ pid, serial }) => pid === value.pid && serial === value.serial))
          seen.values.push(value);
      } catch {
        seen.errors++;
      }
      clearImmediate(turn);
      seen.reads++;
      if (turned) seen.waits++;
    }

    return {
      call,
      callAll: (method: string, inputs: unknown[]) => Promise.all(inputs.map((input) => call(method, input))),
      async keepReading(method: string, input: unknown) {
        seen.values.push(await call(method, input));
        reading = setInterval(() => void read(method, input), 10).unref();
      },
      skipAhead(ms: number) {
        const now = performance.now.bind(performance);
        performance.now = () => now() + ms;
      },
      stopReading: () => clearInterval(reading),
      seen: () => seen,
      calls: () => calls,
      pid: () => process.pid,
      origin(next: typeof mode) {
        release();
        released = new Promise((resolve) => (release = resolve));
        mode = next;
      },
      look: (method: string, input: unknown) => cache.inspectCall(shop, method, input),
      adds: () => adds,
      queueKey: (name: string) => queue.toKey(name),
      jobs: async () => (await queue.getJobs()).filter(Boolean).map(({ id, name, data }) => ({ id, name, data })),
      addJob: async (name: string, data: unknown, jobId?: string) => (await queue.add(name, data, { jobId })).id,
    };
  },
});
