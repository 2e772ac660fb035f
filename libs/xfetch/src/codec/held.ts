import { type Made, NO_SLOT, type Template } from './templates.js';
import { type Custom, decodeCustom } from './type-registry.js';

/** A decoded value, kept ready for any number of callers. */
export interface Held {
  /** The value for one caller. Nothing that the caller does to it reaches another. */
  take(): unknown;
  /** Whether `take` gives the very same value every time. */
  readonly shared: boolean;
  /** An estimate of the memory that this retains. */
  readonly bytes: number;
}

const NOTHING_LINKED: Made = [];

/** One class for both cases, which keeps the call on the hit path monomorphic. */
export class HeldValue implements Held {
  readonly shared: boolean;

  constructor(
    private readonly value: unknown,
    private readonly template: Template | undefined,
    private readonly slots: number,
    readonly bytes: number,
  ) {
    this.shared = template === undefined;
  }

  take(): unknown {
    if (this.template === undefined) return this.value;
    // oxlint-disable-next-line unicorn/no-new-array
    return this.template.copy(this.slots === 0 ? NOTHING_LINKED : new Array<unknown>(this.slots), NO_SLOT);
  }
}

/** An instance of a class from `types`, kept as its data and decoded for each caller. */
export class CustomTemplate implements Template {
  constructor(
    private readonly custom: Custom,
    readonly data: Held,
  ) {}

  copy(): unknown {
    return decodeCustom(this.custom, this.data.take());
  }
}
