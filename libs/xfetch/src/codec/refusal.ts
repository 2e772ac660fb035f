import { CodecError } from './codec-error.js';

/** How many objects may lie inside one another, in a value or a key. */
export const MAX_DEPTH = 500;

const PATH_STEPS_SHOWN = 12;

export type Collection = 'map' | 'set';

/** Thrown inside a walk over a value. It gathers its path as it unwinds, so a walk that succeeds pays for no path. */
export class Refusal extends Error {
  private steps: { owner: object; step: string }[] = [];

  /** `what` completes "the value is ...". Neither text may hold data. */
  constructor(
    private what: string,
    private fix: string,
  ) {
    super(what);
  }

  static tooDeep(): Refusal {
    return new Refusal(`nested more than ${MAX_DEPTH} levels deep`, 'Flatten it');
  }

  static namesake(name: string): Refusal {
    return new Refusal(`an instance of one of two different classes named ${name}`, 'Rename one of them');
  }

  /** Foreign errors are dropped whole, since their messages tend to quote the value. */
  static from(error: unknown): Refusal {
    if (error instanceof Refusal) return error;
    return new Refusal('unreadable: reading it threw an error', 'Use plain data of a moderate size');
  }

  /** Records that the refused value was reached from `owner` by its property `key`. */
  under(owner: object, key: string): this {
    return this.through(owner, looksLikeName(key) ? `.${key}` : '[?]');
  }

  /** The same for an item. The flattened members of a Map or Set are named by position alone, as keys are data. */
  at(owner: object, index: number, collection?: Collection): this {
    if (collection === 'map') return this.through(owner, `.${index % 2 ? 'values' : 'keys'}()[${index >> 1}]`);
    return this.through(owner, `${collection ? '.values()' : ''}[${index}]`);
  }

  through(owner: object, step: string): this {
    this.steps.push({ owner, step });
    return this;
  }

  toError(root: string): CodecError {
    this.steps.reverse();
    this.cutAtCycle();
    const steps = this.steps.map(({ step }) => step);
    if (steps.length > PATH_STEPS_SHOWN) steps.splice(PATH_STEPS_SHOWN - 4, steps.length - PATH_STEPS_SHOWN, '(...)');
    return new CodecError(`${root}${steps.join('')} is ${this.what}. ${this.fix}.`);
  }

  /** A walk that does not track identity meets a cycle as endless depth. */
  private cutAtCycle(): void {
    const owners = this.steps.map(({ owner }) => owner);
    const repeat = owners.findIndex((owner, index) => owners.indexOf(owner) < index);
    if (repeat < 0) return;
    this.steps.length = repeat;
    this.what = 'a circular reference';
    this.fix = 'Break the cycle';
  }
}

/** Tells a name in source code from a dictionary's key, such as an e-mail address, an id or a token. */
export function looksLikeName(text: string): boolean {
  return text.length <= 40 && /^[A-Za-z_$]+\d{0,2}[A-Za-z_$]*$/.test(text);
}

export function refusePrimitive(value: unknown): Refusal {
  return new Refusal(`a ${typeof value}`, 'Leave it out, or replace it with data');
}
