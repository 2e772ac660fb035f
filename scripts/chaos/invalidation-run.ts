import { MAX_STALENESS_MS, now, type Write } from './history.js';
import { seeded } from './random.js';
import { ITEMS, type Pod, Rig } from './rig.js';
import { type Findings, pick, Traffic } from './traffic.js';

const WRITERS = 4;
const READERS = 4;

export interface InvalidationFindings extends Findings {
  /**
   * For each write and each other pod, from when the invalidation resolved until that pod had answered a call with
   * the new value. It includes the HTTP hops to ask, and the reload. Ascending.
   */
  readonly followMs: readonly number[];
  /** How many of those pods first answered with the old value. */
  readonly lagging: number;
}

/** Concurrent writers and readers on a healthy rig. After each write, the other pods are read until they follow. */
export function runInvalidations(
  seed: number,
  count: number,
  log: (line: string) => void,
): Promise<InvalidationFindings> {
  return Rig.run({ seed, workers: 1, relayed: false }, async (rig) => {
    const traffic = new Traffic(rig);
    const followMs: number[] = [];
    let lagging = 0;
    let unwritten = count;

    const follow = async (pod: Pod, { id, version, resolvedAt }: Write): Promise<void> => {
      let read = await traffic.read(pod, id, 'lasting');
      if (read && read.version < version) lagging++;
      // By the deadline, the checker has a read to object to.
      const deadline = now() + 2 * MAX_STALENESS_MS;
      while (read && read.version < version && read.calledAt < deadline) read = await traffic.read(pod, id, 'lasting');
      if (read) followMs.push(read.answeredAt - resolvedAt);
    };
    const write = async (random: () => number): Promise<void> => {
      while (unwritten-- > 0) {
        if (unwritten > 0 && unwritten % 2000 === 0) log(`${unwritten} to go`);
        const pod = pick(rig.apis, random);
        const written = await traffic.writeAny(pod, random);
        if (written)
          await Promise.all(rig.apis.filter((other) => other !== pod).map((other) => follow(other, written)));
      }
    };
    const read = async (random: () => number): Promise<void> => {
      while (unwritten > 0) await traffic.readAny(random);
    };

    // A write to a row that no pod has cached would prove nothing.
    for (let id = 0; id < ITEMS; id++) await Promise.all(rig.apis.map((pod) => traffic.read(pod, id, 'lasting')));
    await Promise.all([
      ...Array.from({ length: WRITERS }, (_, i) => write(seeded(seed, `writer ${i}`))),
      ...Array.from({ length: READERS }, (_, i) => read(seeded(seed, `reader ${i}`))),
    ]);
    return { ...(await traffic.findings()), followMs: followMs.sort((a, b) => a - b), lagging };
  });
}
