import { callIdentity, escapePart, variantKey } from '../codec/cache-key.js';
import { KeyWriter } from '../codec/canonical.js';
import { CodecError } from '../codec/codec-error.js';
import type { Source } from '../core/call.js';
import type { Entry } from '../core/entry.js';
import { EntryIndex } from '../core/entry-index.js';
import type { Reader } from '../core/reader.js';
import type { BoundMethod, Declaration } from './declaration.js';
import type { Engine } from './engine.js';
import { EntrySettings } from './entry-settings.js';
import { type CallOwner, MethodCall } from './method-call.js';
import type { CachedOptions, ContextOptions } from './options.js';

/** A decorated method of one provider in one app. It turns arguments into keys. */
export class CachedMethod implements BoundMethod, CallOwner {
  retired = false;
  readonly source: Source;
  readonly settings: EntrySettings;
  private readonly reader: Reader;
  private readonly writer: KeyWriter;
  private readonly index: EntryIndex;
  private readonly escapedName: string;
  private readonly key: CachedOptions['key'];
  private readonly context: ContextOptions | undefined;

  constructor(
    readonly engine: Engine,
    readonly declaration: Declaration,
    readonly instance: object,
    name: string,
  ) {
    this.source = engine.sourceOf(name);
    this.settings = new EntrySettings(declaration.where, declaration.options, engine.defaults);
    this.reader = engine.cache.reader;
    this.writer = new KeyWriter(engine.types);
    this.index = new EntryIndex(this.writer);
    this.escapedName = escapePart(name);
    this.key = declaration.options.key;
    this.context = this.settings.usesContext ? engine.contexts.hooks : undefined;
    for (const type of declaration.parameterTypes) this.source.codec.learn(type);
  }

  hit(argument: unknown): Promise<unknown> | undefined {
    if (this.key !== undefined || this.context !== undefined || this.retired) return undefined;
    const entry = this.index.findSimple(argument);
    return entry && this.reader.hit(entry, this.settings.readonly);
  }

  call(self: object, args: unknown[]): Promise<unknown> {
    const entry = this.find(args);
    return (entry && this.reader.hit(entry, this.settings.readonly)) ?? this.reader.read(this.callOf(self, args));
  }

  callOf(self: object, args: unknown[]): MethodCall {
    const context = this.engine.contexts.current(this.settings.usesContext);
    const parts = this.partsOf(args);
    const identity = this.identityOfParts(parts);
    // `f(1)` and `f(1, undefined)` share an identity. Past the named parameters a method can tell them apart.
    const padded = parts.length > this.declaration.original.length && parts.at(-1) === undefined && !this.key;
    const key = variantKey(identity, this.settings.version, padded ? `${context.text};${parts.length}` : context.text);
    const { index, slot } = this.index.placeOf(this.context ? [context.value, ...parts] : parts);
    return new MethodCall(this, { key, identity, index, slot }, self, args, context);
  }

  /** What invalidates the call in every context and version. */
  identityOf(args: unknown[]): string {
    return this.identityOfParts(this.partsOf(args));
  }

  private find(args: unknown[]): Entry | undefined {
    const parts = this.partsOf(args);
    try {
      return this.context ? this.index.findAfter(this.context.capture(), parts) : this.index.find(parts);
    } catch (error) {
      // `callOf` fails in the same way, and can say whose fault it is.
      if (error instanceof CodecError) return undefined;
      throw error;
    }
  }

  private partsOf(args: unknown[]): unknown[] {
    const { key } = this;
    return key ? [key(...args)] : args;
  }

  private identityOfParts(parts: unknown[]): string {
    const { where, options } = this.declaration;
    if (this.key && parts[0] === undefined) {
      throw new TypeError(`${where}: key returned undefined, which may be a mistake. For one shared entry return null`);
    }
    const given =
      parts.at(-1) === undefined ? parts.slice(0, parts.findLastIndex((part) => part !== undefined) + 1) : parts;
    try {
      return callIdentity(this.escapedName, this.writer.list(given), options.refresh === 'local');
    } catch (error) {
      if (!(error instanceof CodecError)) throw error;
      const [what, fix] = this.key
        ? ['what key returned', 'Have key return plain data']
        : ['its arguments', 'Or give the key option, to say what identifies the call'];
      throw new TypeError(`${where} cannot form a cache key from ${what}: ${error.message} ${fix}.`);
    }
  }
}
