import { Inject, Optional } from '@nestjs/common';
import type { CachedOptions } from './options.js';

// Registered symbols, since the ESM and CommonJS builds can both be loaded.
const DECLARATIONS = Symbol.for('nestjs-xfetch:declarations');
/** The token of the binding, the property that it is injected into, and its brand. */
export const BINDING = Symbol.for('nestjs-xfetch:binding');

export type Method = (this: unknown, ...args: unknown[]) => unknown;

/** One use of `@XFetchCached`. */
export interface Declaration {
  /** The class and the method, for messages. */
  readonly where: string;
  readonly property: string | symbol;
  readonly original: Method;
  readonly options: CachedOptions;
  readonly parameterTypes: readonly unknown[];
}

export interface BoundMethod {
  /** Set when another app has taken its instance over. */
  readonly retired: boolean;
  /** The shortest path, for a call with one primitive argument. `undefined` means that `call` must decide. */
  hit(argument: unknown): Promise<unknown> | undefined;
  /** Like `hit`, it can throw as well as reject. */
  call(self: object, args: unknown[]): Promise<unknown>;
}

/** How a provider's decorated methods reach the cache of the app that made it. */
export interface Binding {
  readonly brand: typeof BINDING;
  /** `'early'` while the app is still building the cache. */
  methodsOf(self: object): ReadonlyMap<Declaration, BoundMethod> | 'early' | undefined;
  invalidate(tags: readonly string[]): Promise<unknown>;
}

export function bindingOf(self: unknown): Binding | undefined {
  const binding = (self as Record<symbol, Binding | undefined> | undefined)?.[BINDING];
  // A testing module's mocker fills the property with whatever it likes.
  return binding?.brand === BINDING ? binding : undefined;
}

/** Has Nest inject the binding into instances of a class, and records a cached method of it. */
export function declare(prototype: object, declaration?: Declaration): void {
  const own = Reflect.getOwnMetadata(DECLARATIONS, prototype) as Declaration[] | undefined;
  if (!own) {
    Inject(BINDING)(prototype, BINDING);
    Optional()(prototype, BINDING);
  }
  Reflect.defineMetadata(DECLARATIONS, [...(own ?? []), ...(declaration ? [declaration] : [])], prototype);
}

/** The cached methods of a class, its own before those that it inherits. `undefined` if it has neither decorator. */
export function declarationsOf(prototype: object | null): Declaration[] | undefined {
  if (!prototype) return undefined;
  const own = Reflect.getOwnMetadata(DECLARATIONS, prototype) as Declaration[] | undefined;
  const inherited = declarationsOf(Object.getPrototypeOf(prototype) as object | null);
  return own && inherited ? [...own, ...inherited] : (own ?? inherited);
}
