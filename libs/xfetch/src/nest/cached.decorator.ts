import { isRecord } from '../codec/object-kind.js';
import { type Binding, bindingOf, type BoundMethod, type Declaration, declare, type Method } from './declaration.js';
import { checkEntryOptions } from './entry-settings.js';
import { runningHandles } from './handle.js';
import { type AsyncMethod, type Exactly, type Fitting, Wrapping } from './method-wrapping.js';
import { checkFunction, refuse } from './option-checks.js';
import type { CachedOptions, Duration } from './options.js';

export type CachedDecorator<Options> = <M extends AsyncMethod>(
  target: object,
  property: string | symbol,
  descriptor: Fitting<M, Options, CachedOptions<Awaited<ReturnType<M>>, Parameters<M>>>,
) => void;

/** Caches a method's result for `ttl`, and refreshes it before it expires. A higher `beta` refreshes earlier. */
export function XFetchCached(ttl?: Duration, beta?: number): CachedDecorator<CachedOptions>;
/** Caches a method's result, and refreshes it before it expires. */
export function XFetchCached<Options extends CachedOptions>(options: Exactly<Options>): CachedDecorator<Options>;
export function XFetchCached(first?: Duration | CachedOptions, beta?: number): MethodDecorator {
  return (target, property, descriptor) => {
    const wrapping = new Wrapping('@XFetchCached', target, property, descriptor);
    const { where, original } = wrapping;
    if (isRecord(first) && beta !== undefined) refuse(where, 'beta', beta, 'given inside the options');
    const options = isRecord(first) ? { ...first } : { ttl: first as Duration, beta };
    checkOptions(where, options);

    const parameterTypes = (Reflect.getOwnMetadata('design:paramtypes', target, property) ?? []) as unknown[];
    const declaration: Declaration = { where, property, original, options, parameterTypes };
    declare(target, declaration);

    // A class nearly always has one instance, so the last look-up answers the next.
    let lastSelf: unknown;
    let last: BoundMethod | undefined;
    const call: Method = function (...args) {
      if (this !== lastSelf || last === undefined || last.retired) {
        const methods = bindingFor(this, !wrapping.warned)?.methodsOf(this as object);
        if (methods === 'early') return wrapping.callOriginal(this, args);
        last = methods?.get(declaration);
        // oxlint-disable-next-line typescript/no-this-alias -- kept for comparison only
        lastSelf = this;
        if (last === undefined) {
          wrapping.warnUnbound();
          return wrapping.callOriginal(this, args);
        }
      }
      return last.call(this as object, args);
    };
    // `arguments`, because a rest parameter would be allocated on every hit.
    wrapping.install(function (first) {
      try {
        const hit = this === lastSelf && arguments.length === 1 ? last?.hit(first) : undefined;
        // oxlint-disable-next-line prefer-rest-params
        return hit ?? call.apply(this, arguments as unknown as unknown[]);
      } catch (error) {
        return Promise.reject(error);
      }
    });
  };
}

/** Only a search finds what a lazy module's factory made. It is slow, so it ends once a method has met a stranger. */
function bindingFor(self: unknown, maySearch: boolean): Binding | undefined {
  const binding = bindingOf(self);
  if (!binding) return maySearch ? runningHandles().find((handle) => handle.provides(self)) : undefined;
  // `Object.create(provider)` inherits the binding, but its own state is in no key.
  return bindingOf(Object.getPrototypeOf(self)) ? undefined : binding;
}

function checkOptions(where: string, options: CachedOptions): void {
  checkEntryOptions(where, options, ['key', 'name', 'refresh']);
  const { key, name, refresh = 'queue' } = options;
  if (key !== undefined) checkFunction(where, 'key', key);
  if (name !== undefined && (typeof name !== 'string' || name === ''))
    refuse(where, 'name', name, 'a non-empty string');
  if (refresh !== 'queue' && refresh !== 'local') refuse(where, 'refresh', refresh, "'queue' or 'local'");
}
