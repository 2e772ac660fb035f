import { randomInt } from 'node:crypto';

/** Hands out lease tokens, which become the versions of entries. Each has 13 digits, as the scripts expect. */
export class Tokens {
  private next = randomInt(1e12, 8e12);

  /** The first of `count` in a row. */
  take(count: number): number {
    this.next += count;
    return this.next - count;
  }
}
