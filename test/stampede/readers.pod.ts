import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { XFetchCached } from 'nestjs-xfetch';
import { servePod } from '../support/serve-pod.js';

let originCalls = 0;

async function origin(ms: number) {
  originCalls++;
  await sleep(ms);
  return { pid: process.pid, madeAt: Date.now() };
}

@Injectable()
class Reports {
  @XFetchCached('1m')
  cold(_id: number) {
    return origin(1500);
  }

  @XFetchCached('2s')
  hot(_id: number) {
    return origin(100);
  }

  @XFetchCached('4s')
  warm(_id: number) {
    return origin(90);
  }
}

await servePod({
  providers: [Reports],
  commands(app) {
    const reports = app.get(Reports);
    return {
      originCalls: () => originCalls,

      async burst(callers: number) {
        const values = await Promise.all(Array.from({ length: callers }, () => reports.cold(1)));
        return [...new Set(values.map((value) => JSON.stringify(value)))];
      },

      prime: (method: 'hot' | 'warm', keys: number) =>
        Promise.all(Array.from({ length: keys }, (_, id) => reports[method](id))),

      /** Reads each key at Poisson times. A read has waited if the event loop turned before it was answered. */
      async read(method: 'hot' | 'warm', keys: number, perSecond: number, forMs: number, seed: number) {
        const random = () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
        const seen = new Set<string>();
        const waitedFor = new Set<string>();
        let reads = 0;
        let oldestMs = 0;
        const read = async (id: number) => {
          const calledAt = Date.now();
          let turned = false;
          const turn = setImmediate(() => (turned = true));
          const { madeAt } = await reports[method](id);
          clearImmediate(turn);
          reads++;
          oldestMs = Math.max(oldestMs, calledAt - madeAt);
          seen.add(`${id} ${madeAt}`);
          if (turned) waitedFor.add(`${id} ${madeAt}`);
        };

        const pending = [];
        const start = performance.now();
        for (let at = 0; at < forMs; at -= (1000 * Math.log(random())) / (perSecond * keys)) {
          if (start + at > performance.now()) await sleep(start + at - performance.now());
          pending.push(read(Math.floor(random() * keys)));
        }
        await Promise.all(pending);
        return { reads, oldestMs, values: seen.size, waitedFor: waitedFor.size };
      },
    };
  },
});
