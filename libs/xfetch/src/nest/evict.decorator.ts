import { keyIdentity, userTag } from '../codec/cache-key.js';
import { bindingOf, declare } from './declaration.js';
import { runningHandles } from './handle.js';
import { type AsyncMethod, type Exactly, type Fitting, Wrapping } from './method-wrapping.js';
import { checkFields, checkStrings, refuse } from './option-checks.js';
import type { EvictOptions } from './options.js';

export type EvictDecorator<Options> = <M extends AsyncMethod>(
  target: object,
  property: string | symbol,
  descriptor: Fitting<M, Options, EvictOptions<Awaited<ReturnType<M>>, Parameters<M>>>,
) => void;

/** Invalidates after the method has succeeded, and before its caller resumes. */
export function XFetchEvict<Options extends EvictOptions>(
  options: Exactly<Options, EvictOptions>,
): EvictDecorator<Options>;
export function XFetchEvict(options: EvictOptions): MethodDecorator {
  return (target, property, descriptor) => {
    const wrapping = new Wrapping('@XFetchEvict', target, property, descriptor);
    const { where } = wrapping;
    checkFields(where, '', options, ['tags', 'keys']);
    if (!options.tags && !options.keys) refuse(where, 'options', options, 'an object with tags or keys');
    const { tags = [], keys = [] } = options;
    if (typeof tags !== 'function') checkStrings(where, 'tags', tags);
    if (typeof keys !== 'function') checkStrings(where, 'keys', keys);
    declare(target);

    wrapping.install(async function (this: unknown, ...args) {
      const result = await wrapping.callOriginal(this, args);
      const namesOf = (option: string, given: typeof tags): readonly string[] => {
        const names = typeof given === 'function' ? given(result, ...args) : given;
        checkStrings(where, option, names);
        return names;
      };
      const names = [...namesOf('tags()', tags).map(userTag), ...namesOf('keys()', keys).map(keyIdentity)];
      // An instance from a request's factory or a plain `new` still writes. To invalidate in too many apps is safe.
      const own = bindingOf(this);
      const bindings = own ? [own] : runningHandles();
      if (bindings.length === 0) wrapping.warnUnbound();
      await Promise.all(bindings.map((binding) => binding.invalidate(names)));
      return result;
    });
  };
}
