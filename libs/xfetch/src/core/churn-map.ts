const DELETES_PER_RENEWAL = 256;

/**
 * A Map for short-lived entries. Each table that a V8 Map outgrows points to the next, so once one has grown old the
 * minor collector keeps every later table and all that was in it. Starting a new Map now and then ends that chain.
 */
export class ChurnMap<Key, Value> {
  private map = new Map<Key, Value>();
  private deletes = 0;

  get size(): number {
    return this.map.size;
  }

  get(key: Key): Value | undefined {
    return this.map.get(key);
  }

  set(key: Key, value: Value): void {
    this.map.set(key, value);
  }

  delete(key: Key): void {
    this.map.delete(key);
    if (++this.deletes < DELETES_PER_RENEWAL + 8 * this.map.size) return;
    this.map = new Map(this.map);
    this.deletes = 0;
  }

  /** A snapshot. */
  entries(): [Key, Value][] {
    return [...this.map];
  }
}
