import { CodecError } from '../codec/codec-error.js';
import type { Address, Attempt, Call, Cargo, Detached, Index, Source } from '../core/call.js';
import { inCleanContext } from '../core/scope.js';
import type { CallContext } from './contexts.js';
import type { Declaration } from './declaration.js';
import type { Engine } from './engine.js';
import type { EntrySettings } from './entry-settings.js';
import { promiseOf } from './method-wrapping.js';

/** The most that a job's encoded arguments and context may take. */
export const MOST_JOB_BYTES = 64 * 1024;

export interface CallOwner {
  readonly engine: Engine;
  readonly declaration: Declaration;
  readonly source: Source;
  readonly settings: EntrySettings;
  identityOf(args: unknown[]): string;
}

function isObject(value: unknown): boolean {
  return typeof value === 'function' || (typeof value === 'object' && value !== null);
}

/**
 * One call of a decorated method. The method runs later than it was called, by when the caller may have edited its
 * arguments, so it runs on copies. Arguments that cannot be copied are checked against the key before and after.
 */
export class MethodCall implements Call {
  readonly key: string;
  readonly identity: string;
  readonly index: Index;
  readonly slot: unknown;
  readonly source: Source;
  readonly policy: EntrySettings;
  readonly tags: readonly string[];
  private readonly hasObjects: boolean;
  private readonly snapshot: string | undefined;
  /** What the method was last run with. */
  private used: unknown[];

  constructor(
    private readonly owner: CallOwner,
    address: Omit<Address, 'source'>,
    private readonly self: object,
    private readonly args: unknown[],
    private readonly context: CallContext,
    private readonly isRefresh = false,
  ) {
    this.key = address.key;
    this.identity = address.identity;
    this.index = address.index;
    this.slot = address.slot;
    this.source = owner.source;
    this.policy = owner.settings;
    this.tags = owner.settings.tags;
    this.used = args;
    this.hasObjects = args.some(isObject);
    this.snapshot = this.hasObjects ? this.encode(args) : undefined;
  }

  enter<T>(load: () => Promise<T>): Promise<T> {
    const { context } = this;
    if (!this.isRefresh) return context.enter(load);
    return inCleanContext(() =>
      context.text === '' ? load() : this.owner.engine.contexts.restore(context.value, load),
    );
  }

  run(attempt: Attempt): Promise<unknown> {
    const { original, where, options } = this.owner.declaration;
    const copies = this.copies();
    const args = (this.used = copies ?? this.args);
    const exposed = this.hasObjects && !copies;
    const { context } = this;
    const fits = (): boolean =>
      context.holds() && (!(exposed || options.key) || copies !== undefined || this.fits(args));
    if (!fits()) {
      this.stray(attempt);
      if (this.isRefresh) throw new Error(`${where} was not refreshed, as its key could not be formed again`);
    }

    const result = promiseOf(original.apply(this.self, args), where, '@XFetchCached');
    if (!exposed && context.text === '') return result;
    return result.then((value) => {
      if (!fits()) this.stray(attempt);
      return value;
    });
  }

  ttlOf(result: unknown): number {
    return this.policy.ttlOf(result, this.used);
  }

  lateTagsOf(result: unknown): readonly string[] {
    return this.policy.lateTagsOf(result, this.used);
  }

  detach(): Detached {
    const copies = this.copies();
    const args = copies ?? this.args;
    const call = new MethodCall(this.owner, this, this.self, args, this.context, true);
    if (this.owner.declaration.options.refresh === 'local') return { call };
    return { call, cargo: this.cargoOf(args, !this.hasObjects || copies !== undefined) };
  }

  private cargoOf(args: unknown[], areFaithful: boolean): Cargo | undefined {
    const { name } = this.source;
    const input = areFaithful ? this.encode([args, this.context.value]) : undefined;
    if (input !== undefined && Buffer.byteLength(input) <= MOST_JOB_BYTES) return { name, input };
    const reason = input === undefined ? 'cannot be copied to a worker' : `take over ${MOST_JOB_BYTES} bytes`;
    const message = `${name} refreshes in-process, as its arguments ${reason}. refresh: 'local' says that this is meant`;
    this.owner.engine.cache.pod.events.notice('warn', `cargo ${name}`, message);
    return undefined;
  }

  private copies(): unknown[] | undefined {
    if (this.snapshot === undefined) return undefined;
    const copies = this.source.codec.decode(this.snapshot) as unknown[];
    return this.fits(copies) ? copies : undefined;
  }

  private fits(args: unknown[]): boolean {
    try {
      return this.owner.identityOf(args) === this.identity;
    } catch {
      // A `key` function that reads request state may well throw without it.
      return false;
    }
  }

  private stray(attempt: Attempt): void {
    const { name } = this.source;
    attempt.strayed = true;
    const message =
      `A result of ${name} is not cached, as its arguments or context no longer give its key. ` +
      'Declare request state in the context option, and do not change it or the arguments during a call';
    this.owner.engine.cache.pod.events.notice('warn', `strayed ${name}`, message);
  }

  private encode(value: unknown): string | undefined {
    try {
      return this.source.codec.encode(value);
    } catch (error) {
      if (error instanceof CodecError) return undefined;
      throw error;
    }
  }
}
