import { randomInt } from 'node:crypto';

const LOWEST = 1e12;
const LIMIT = 1e13;

/** Hands out lease tokens, which become the versions of entries. Each has 13 digits, as the scripts expect. */
export class Tokens {
  constructor(private next = randomInt(LOWEST, LIMIT)) {}

  /** The first of `count` in a row. */
  take(count: number): number {
    if (this.next + count > LIMIT) this.next = LOWEST;
    this.next += count;
    return this.next - count;
  }
}
