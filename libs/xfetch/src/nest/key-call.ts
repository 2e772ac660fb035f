import { AsyncResource } from 'node:async_hooks';
import type { Address, Attempt, Call, Detached, Index, Source } from '../core/call.js';
import type { CallContext } from './contexts.js';
import type { EntrySettings } from './entry-settings.js';

export type KeyLoader = (attempt: Attempt, call: KeyCall) => Promise<unknown>;

/** One call of the service for one key. */
export class KeyCall implements Call {
  readonly key: string;
  readonly identity: string;
  readonly source: Source;
  readonly index: Index;
  readonly slot: unknown;
  readonly tags: readonly string[];
  parked: (() => void) | undefined = undefined;

  constructor(
    address: Address,
    /** As the user wrote it. */
    readonly userKey: string,
    readonly policy: EntrySettings,
    private readonly context: CallContext,
    private readonly load: KeyLoader,
    /** For a refresh, the async context of the call that supplied the loader. */
    private readonly supplier?: AsyncResource,
  ) {
    this.key = address.key;
    this.identity = address.identity;
    this.source = address.source;
    this.index = address.index;
    this.slot = address.slot;
    this.tags = policy.tags;
  }

  enter<T>(load: () => Promise<T>): Promise<T> {
    const { supplier, context } = this;
    return supplier ? supplier.runInAsyncScope(() => context.enter(load)) : context.enter(load);
  }

  run(attempt: Attempt): Promise<unknown> {
    const { context } = this;
    if (context.text === '') return this.load(attempt, this);
    attempt.strayed ||= !context.holds();
    return this.load(attempt, this).then((value) => {
      attempt.strayed ||= !context.holds();
      return value;
    });
  }

  ttlOf(result: unknown): number {
    return this.policy.ttlOf(result, [this.userKey]);
  }

  lateTagsOf(result: unknown): readonly string[] {
    return this.policy.lateTagsOf(result, [this.userKey]);
  }

  detach(): Detached {
    return { call: new KeyCall(this, this.userKey, this.policy, this.context, this.load, new AsyncResource('xfetch')) };
  }
}
