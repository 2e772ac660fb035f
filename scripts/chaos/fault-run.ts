import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { seeded } from './random.js';
import { Rig } from './rig.js';
import { type Findings, pick, Traffic } from './traffic.js';

const READS_PER_TICK = 10;
const TICK_MS = 20;
/** On a machine that cannot keep up, the traffic slows down instead of piling up. */
const MOST_IN_FLIGHT = 100;
/** From just past `l1.maxStaleness` to just past a lease. */
const SHORTEST_FAULT_MS = 1200;
const LONGEST_FAULT_MS = 4000;

/** Begins a fault, waits for `lasting`, and removes it. */
type Fault = (rig: Rig, lasting: () => Promise<void>, random: () => number) => Promise<unknown>;

const FAULTS: Record<string, Fault> = {
  async 'Redis killed'({ redis }, lasting) {
    await redis.kill();
    await lasting();
    await redis.restart();
  },
  async 'Redis frozen'({ redis }, lasting) {
    redis.freeze();
    await lasting();
    redis.thaw();
  },
  async 'subscriptions killed'({ redis }, lasting) {
    const client = new Redis(redis.url);
    let isOver = false;
    void lasting().then(() => (isOver = true));
    for (; !isOver; await sleep(200)) await client.client('KILL', 'TYPE', 'PUBSUB');
    client.disconnect();
  },
  async 'subscriptions frozen'({ apis }, lasting) {
    for (const { relay } of apis) relay!.stall('subscriptions');
    await lasting();
    for (const { relay } of apis) relay!.stall('nothing');
  },
  async 'an API pod cut off from Redis'({ apis }, lasting, random) {
    const { relay } = pick(apis, random);
    relay!.stall('everything');
    await lasting();
    relay!.stall('nothing');
  },
  async 'workers killed'({ workers }, lasting, random) {
    const victims = random() < 0.5 ? workers : [pick(workers, random)];
    await Promise.all(victims.map((worker) => worker.kill()));
    await lasting();
    await Promise.all(victims.map((worker) => worker.start()));
  },
  async 'workers frozen'({ workers }, lasting, random) {
    const victims = random() < 0.5 ? workers : [pick(workers, random)];
    for (const worker of victims) worker.signal('SIGSTOP');
    await lasting();
    for (const worker of victims) worker.signal('SIGCONT');
  },
};

export interface FaultFindings extends Findings {
  readonly faults: number;
  /** Faults after which every pod was healthy again and a worker ran a job. */
  readonly survived: number;
}

/** Sends steady traffic through `rounds` of every fault in a shuffled order. */
export function runFaults(seed: number, rounds: number, log: (line: string) => void): Promise<FaultFindings> {
  return Rig.run({ seed, workers: 2, relayed: true }, async (rig) => {
    const traffic = new Traffic(rig);
    const draw = seeded(seed, 'traffic');
    const requests = new Set<Promise<unknown>>();
    const send = (request: Promise<unknown>): void => {
      requests.add(request);
      void request.then(() => requests.delete(request));
    };
    const ticking = setInterval(() => {
      if (requests.size >= MOST_IN_FLIGHT) return;
      for (let i = 0; i < READS_PER_TICK; i++) send(traffic.readAny(draw));
      if (draw() < 0.5) send(traffic.writeAny(pick(rig.apis, draw), draw));
    }, TICK_MS);

    const random = seeded(seed, 'faults');
    let faults = 0;
    let survived = 0;
    try {
      if (!(await rig.runsAJob())) throw new Error('No worker ran a job before the first fault');
      for (let round = 0; round < rounds; round++) {
        const remaining = Object.keys(FAULTS);
        while (remaining.length > 0) {
          const [name] = remaining.splice(Math.floor(random() * remaining.length), 1);
          const forMs = Math.round(SHORTEST_FAULT_MS + random() * (LONGEST_FAULT_MS - SHORTEST_FAULT_MS));
          await FAULTS[name](rig, () => sleep(forMs), random);
          const recovered = (await rig.becomesHealthy()) && (await rig.runsAJob());
          faults++;
          if (recovered) survived++;
          log(`${name} for ${forMs} ms: ${recovered ? 'recovered' : 'NOT RECOVERED'}`);
        }
      }
    } finally {
      clearInterval(ticking);
    }
    await Promise.all(requests);
    return { ...(await traffic.findings()), faults, survived };
  });
}
