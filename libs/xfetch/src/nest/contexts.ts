import { KeyWriter } from '../codec/canonical.js';
import { CodecError } from '../codec/codec-error.js';
import type { TypeRegistry } from '../codec/type-registry.js';
import { ValueCodec } from '../codec/value-codec.js';
import { inCleanContext } from '../core/scope.js';
import type { ContextOptions } from './options.js';

/** The ambient state that one call's key stands for. */
export interface CallContext {
  /** Its part of the key. Empty for none. */
  readonly text: string;
  /** A copy that the caller can no longer change. */
  readonly value: unknown;
  /** Runs `load` in it, starting from the current async context. */
  enter<T>(load: () => Promise<T>): Promise<T>;
  /** Whether it is the current one. */
  holds(): boolean;
}

const NONE: CallContext = { text: '', value: undefined, enter: (load) => load(), holds: () => true };
const SHARED: CallContext = { ...NONE, enter: inCleanContext };

/** Puts the `context` option to work. */
export class Contexts {
  private readonly writer: KeyWriter;
  private readonly codec: ValueCodec;

  constructor(
    readonly hooks: ContextOptions | undefined,
    types: TypeRegistry,
  ) {
    this.writer = new KeyWriter(types);
    this.codec = new ValueCodec(types);
  }

  /** The caller's context, for an entry that `uses` it or not. */
  current(uses: boolean): CallContext {
    const { hooks } = this;
    if (!uses) return SHARED;
    if (!hooks) return NONE;
    const captured: unknown = hooks.capture();
    const text = this.textOf(captured);
    const stored = typeof captured === 'object' && captured !== null ? this.encode(captured) : undefined;
    const valueOf = (): unknown => (stored === undefined ? captured : this.codec.decode(stored));
    const holds = (): boolean => this.isCurrent(hooks, text);
    return {
      text,
      holds,
      get value() {
        return valueOf();
      },
      enter: (load) => (holds() ? load() : this.restore(valueOf(), load)),
    };
  }

  /** What `load` gives is passed on directly, whatever the user's `restore` resolves to. */
  async restore<T>(value: unknown, load: () => Promise<T>): Promise<T> {
    if (!this.hooks) return load();
    let loading: Promise<T> | undefined;
    const run = async (): Promise<T> => load();
    await this.hooks.restore(value, () => (loading = run()));
    if (!loading) throw new TypeError('context.restore must call the function that it is given');
    return loading;
  }

  private isCurrent(hooks: ContextOptions, text: string): boolean {
    try {
      return this.writer.value(hooks.capture()) === text;
    } catch {
      // `capture` may well throw outside a request.
      return false;
    }
  }

  private textOf(captured: unknown): string {
    try {
      return this.writer.value(captured);
    } catch (error) {
      if (!(error instanceof CodecError)) throw error;
      throw new TypeError(`context.capture must return plain data, such as a tenant's id: ${error.message}`);
    }
  }

  private encode(captured: object): string | undefined {
    try {
      return this.codec.encode(captured);
    } catch {
      // It has getters or the like. The original serves, and `holds` notices if it changes.
      return undefined;
    }
  }
}
