import type { ValueCodec } from '../codec/value-codec.js';
import type { Entry } from './entry.js';
import type { Counters } from './events.js';
import type { Location } from './store.js';

/** An entry's options, checked and in milliseconds. */
export interface Policy {
  readonly beta: number;
  readonly staleWhileRevalidateMs: number;
  readonly staleIfErrorMs: number;
  /** `Infinity` for none. */
  readonly timeoutMs: number;
  readonly readonly: boolean;
  /** Whether some tags are known only from the result. */
  readonly hasLateTags: boolean;
}

/** A decorated method, or the service. */
export interface Source {
  readonly name: string;
  readonly codec: ValueCodec;
  readonly counters: Counters;
}

/** Lets a hit find its entry without building a key. L1 keeps it up to date. */
export interface Index {
  set(slot: unknown, entry: Entry): unknown;
  delete(slot: unknown): unknown;
}

/** Where an entry lives. */
export interface Address extends Location {
  readonly source: Source;
  readonly index: Index;
  readonly slot: unknown;
}

/** A load, as the call that runs it sees it. */
export interface Attempt {
  /** Set by the call when its arguments or context changed under it, so that the result may not match the key. */
  strayed: boolean;
  readonly canAbort: boolean;
  /** A signal is costly to make, so a load that cannot be aborted and declares no parameter gets a shared one. */
  signalFor(declaresParameter: boolean): AbortSignal;
}

/** One request for a value, with all that is needed to load it. */
export interface Call extends Address {
  readonly policy: Policy;
  /** The tags that are known before the load. */
  readonly tags: readonly string[];
  /** Runs `load` in the async context that the call's key stands for. */
  enter<T>(load: () => Promise<T>): Promise<T>;
  /** Asks the origin. */
  run(attempt: Attempt): Promise<unknown>;
  ttlOf(result: unknown): number;
  lateTagsOf(result: unknown): readonly string[];
  /** A copy that can run after the caller has moved on. */
  detach(): Detached;
  /** Told when the call has stopped short of a load, for now or for good. */
  parked?(): void;
}

export interface Detached {
  readonly call: Call;
  /** Present when the call can travel to a worker. */
  readonly cargo?: Cargo;
}

/** What a worker needs to repeat a call. */
export interface Cargo {
  readonly name: string;
  /** The arguments and the context, encoded. */
  readonly input: string;
}

export interface RefreshJob extends Cargo {
  readonly key: string;
  /** Of the entry that the job is to replace. */
  readonly version: number;
  /** What that entry had left when the job was made. The worker works out the queue wait from it, with no shared clock. */
  readonly remainingMs: number;
  readonly trace?: Record<string, string>;
}

export interface JobQueue {
  /** `false` when the job was not queued. A job that is there already counts as queued. */
  add(job: RefreshJob): Promise<boolean>;
  remove(key: string): void;
}
