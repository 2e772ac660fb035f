const MOST_WAITING = 10_000;

export interface Task {
  /** Must not reject. */
  run(): Promise<void>;
  dropped(): void;
}

/** Runs refreshes in this process, a few at a time. When it is full the oldest goes, being the likeliest to be late. */
export class LocalQueue {
  private readonly waiting = new Set<Task>();
  /** A Set's iterator outlives changes to it, which makes taking the oldest cheap. */
  private readonly oldestFirst = this.waiting.values();
  private readonly running = new Set<Promise<void>>();

  constructor(private readonly concurrency: number) {}

  push(task: Task): void {
    if (this.waiting.size === MOST_WAITING) this.shift().dropped();
    this.waiting.add(task);
    this.pump();
  }

  remove(task: Task): void {
    this.waiting.delete(task);
  }

  /** Drops what has not begun, and waits for the rest. */
  drain(): Promise<unknown> {
    while (this.waiting.size > 0) this.shift().dropped();
    return Promise.all(this.running);
  }

  private shift(): Task {
    const task = this.oldestFirst.next().value!;
    this.waiting.delete(task);
    return task;
  }

  private pump(): void {
    while (this.running.size < this.concurrency && this.waiting.size > 0) {
      const task = this.shift();
      // Deferred, so that the read which asked for the refresh is answered first.
      const run: Promise<void> = Promise.resolve()
        .then(() => task.run())
        .then(() => {
          this.running.delete(run);
          this.pump();
        });
      this.running.add(run);
    }
  }
}
