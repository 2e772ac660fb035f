import type { DiscoveryService } from '@nestjs/core';
import { CachedMethod } from './cached-method.js';
import { BINDING, type Binding, bindingOf, type Declaration, declarationsOf } from './declaration.js';
import type { Engine } from './engine.js';

export type Wrapper = ReturnType<DiscoveryService['getProviders']>[number];

/** The binding of one instance. */
class Bound implements Binding {
  readonly brand: typeof BINDING = BINDING;
  readonly methods = new Map<Declaration, CachedMethod>();

  constructor(readonly engine: Engine) {}

  methodsOf(): ReadonlyMap<Declaration, CachedMethod> {
    return this.methods;
  }

  invalidate(tags: readonly string[]): Promise<unknown> {
    return this.engine.cache.invalidator.invalidate(tags);
  }
}

/** Finds an app's decorated methods, names them, and binds them to its cache. */
export class Registry {
  private readonly named = new Map<string, { method: CachedMethod; wrapper: Wrapper }>();
  /** Instances that a scan did not find, such as guards, so that each of their calls need not scan again. */
  private readonly strangers = new WeakSet<object>();

  constructor(
    readonly engine: Engine,
    private readonly discovery: DiscoveryService,
  ) {}

  wrappers(): Wrapper[] {
    return [...this.discovery.getProviders(), ...this.discovery.getControllers()];
  }

  methodNamed(name: string): CachedMethod | undefined {
    return this.named.get(name)?.method;
  }

  /** It may be called before the app has booted, or in a module that was loaded since. */
  methodsOf(instance: object): ReadonlyMap<Declaration, CachedMethod> | undefined {
    if (!(bindingOf(instance) instanceof Bound) && !this.strangers.has(instance)) this.scan();
    const binding = bindingOf(instance);
    if (binding instanceof Bound) return binding.methods;
    this.strangers.add(instance);
    return undefined;
  }

  scan(): void {
    // An instance with several tokens is named after the one that made it.
    const rankOf = ({ isAlias, inject }: Wrapper): number => (isAlias ? 2 : inject ? 1 : 0);
    for (const wrapper of this.wrappers().sort((a, b) => rankOf(a) - rankOf(b))) {
      const declarations = declarationsOfInstance(wrapper.instance);
      if (declarations) this.bind(wrapper, wrapper.instance as object, declarations);
    }
  }

  private bind(wrapper: Wrapper, instance: object, declarations: Declaration[]): void {
    const previous = bindingOf(instance);
    if (previous instanceof Bound && previous.engine === this.engine) return;

    const bound = new Bound(this.engine);
    for (const declaration of declarations) {
      const { property, where, options } = declaration;
      const isOverridden = declarations.find((other) => other.property === property) !== declaration;
      const name = options.name ?? `${tokenNameOf(wrapper, instance)}.${isOverridden ? where : String(property)}`;
      const rival = this.named.get(name);
      if (rival && (rival.wrapper !== wrapper || rival.method.declaration !== declaration)) {
        throw new Error(
          `Two cached methods are named '${name}': ${rival.method.declaration.where} in ${rival.wrapper.host?.name} ` +
            `and ${where} in ${wrapper.host?.name}. They would share entries: give each a name option of its own, ` +
            'or provide the class in one module and export it',
        );
      }
      const method = new CachedMethod(this.engine, declaration, instance, name);
      bound.methods.set(declaration, method);
      this.named.set(name, { method, wrapper });
    }
    if (previous instanceof Bound) for (const method of previous.methods.values()) method.retired = true;
    Reflect.defineProperty(instance, BINDING, { value: bound, enumerable: false, writable: true, configurable: true });
  }
}

function declarationsOfInstance(instance: unknown): Declaration[] | undefined {
  if (typeof instance !== 'object' || instance === null) return undefined;
  try {
    return declarationsOf(Object.getPrototypeOf(instance) as object | null);
  } catch {
    // A Proxy that stands for a request's object may refuse to be looked at outside one.
    return undefined;
  }
}

export function nameOfToken(token: Wrapper['token']): string {
  if (typeof token === 'function') return token.name;
  return typeof token === 'symbol' ? (token.description ?? '') : token;
}

function tokenNameOf({ token, subtype }: Wrapper, instance: object): string {
  // The token of a global guard, interceptor, pipe or filter is random.
  return subtype ? instance.constructor.name : nameOfToken(token);
}
