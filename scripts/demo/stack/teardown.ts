/** Undoes a start-up, last step first, however far it got. */
export class Teardown {
  private readonly steps: (() => unknown)[] = [];

  add(step: () => unknown): void {
    this.steps.push(step);
  }

  /** A step that fails does not keep the others from running. */
  async run(): Promise<void> {
    const failures: Error[] = [];
    for (let step = this.steps.pop(); step; step = this.steps.pop()) {
      try {
        await step();
      } catch (error) {
        failures.push(error as Error);
      }
    }
    if (failures.length > 0) throw new Error(`Could not clean up: ${failures.map(String).join('; ')}`);
  }
}
