import { createHash } from 'node:crypto';

/** Uniform on [0, 1). Each `stream` of a seed is a sequence of its own, whatever the others draw. */
export function seeded(seed: number, stream: string): () => number {
  const MODULUS = 2 ** 31 - 1;
  let state = 1 + (createHash('sha256').update(`${seed} ${stream}`).digest().readUInt32BE() % (MODULUS - 1));
  return () => (state = (state * 48_271) % MODULUS) / MODULUS;
}
