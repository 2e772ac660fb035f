import { type History, MAX_STALENESS_MS, type Read, TTL_MS, type Write } from './history.js';

/** Redis counts time in whole milliseconds. */
const REDIS_TICK_MS = 1;

export interface Breach {
  readonly guarantee: 'G3' | 'G4';
  readonly reason: string;
  readonly read: Read;
  readonly write?: Write;
}

/** The reads that break a guarantee, each once for a guarantee. */
export function breachesOf(history: History): Breach[] {
  return [...outlived(history), ...outdated(history)];
}

/** G3. An entry exists by the time that it first answers a call, so a TTL after that it must be gone. */
function outlived({ reads }: History): Breach[] {
  const entryOf = ({ view, id, maker, madeAt }: Read): string => `${view} ${id} ${maker} ${madeAt}`;
  const firstAnswers = new Map<string, number>();
  for (const read of reads) {
    firstAnswers.set(entryOf(read), Math.min(firstAnswers.get(entryOf(read)) ?? Infinity, read.answeredAt));
  }
  return reads
    .filter((read) => read.calledAt > firstAnswers.get(entryOf(read))! + TTL_MS[read.view] + REDIS_TICK_MS)
    .map((read) => ({ guarantee: 'G3', reason: 'the entry outlived its TTL', read }));
}

/** G4. Holds each read against every write that its value lacks. */
function outdated({ reads, writes, recoveries }: History): Breach[] {
  const writesOf = new Map<number, Write[]>();
  for (const write of writes.toSorted((a, b) => a.version - b.version)) {
    if (!writesOf.has(write.id)) writesOf.set(write.id, []);
    writesOf.get(write.id)!.push(write);
  }
  const inRedisAt = ({ pod, resolvedAt, reachedRedis }: Write): number =>
    reachedRedis ? resolvedAt : (recoveries.get(pod)?.find((time) => time > resolvedAt) ?? Infinity);

  return reads.flatMap((read): Breach[] => {
    const ofRow = writesOf.get(read.id) ?? [];
    for (let i = ofRow.length - 1; i >= 0 && ofRow[i].version > read.version; i--) {
      const reason = objection(read, ofRow[i], inRedisAt(ofRow[i]));
      if (reason) return [{ guarantee: 'G4', reason, read, write: ofRow[i] }];
    }
    return [];
  });
}

function objection(read: Read, write: Write, inRedisAt: number): string | undefined {
  if (read.pod === write.pod && read.calledAt > write.resolvedAt) {
    return 'the pod gave the old value after its own invalidation had resolved';
  }
  if (read.calledAt > inRedisAt + MAX_STALENESS_MS) return 'the pod had not followed within l1.maxStaleness';
  // Only Redis carries a value from one process to another.
  if (read.maker !== read.pod && read.madeAt > inRedisAt)
    return 'an old result was stored after Redis had the invalidation';
  return undefined;
}
