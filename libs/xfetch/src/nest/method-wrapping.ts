import { Logger } from '@nestjs/common';
import type { Method } from './declaration.js';
import type { CachedOptions } from './options.js';

// oxlint-disable-next-line typescript/no-explicit-any -- only `any` admits every parameter list
export type AsyncMethod = (...args: any[]) => PromiseLike<unknown>;

/** Makes a misspelt option a compile error, though the options' type is inferred. */
export type Exactly<Options, Known = CachedOptions> = Options & Record<Exclude<keyof Options, keyof Known>, never>;

/** The descriptor of a method whose result and arguments suit the functions in `Options`. */
export type Fitting<M, Options, Suitable> = TypedPropertyDescriptor<M> &
  (Options extends Suitable ? unknown : 'A function in the options does not fit this method');

/** A method that a decorator was put on, checked. */
export class Wrapping {
  readonly where: string;
  readonly original: Method;
  warned = false;

  constructor(
    private readonly decorator: string,
    target: object,
    property: string | symbol,
    private readonly descriptor: PropertyDescriptor | undefined,
  ) {
    const isStatic = typeof target === 'function';
    this.where = `${isStatic ? target.name : target.constructor.name}.${String(property)}`;
    if (isStatic || typeof descriptor?.value !== 'function') {
      throw new TypeError(`${this.where}: ${decorator} works only on an instance method of a provider or controller`);
    }
    this.original = descriptor.value as Method;
    const returned: unknown = Reflect.getOwnMetadata('design:returntype', target, property);
    if (typeof returned === 'function' && returned.name !== 'Object' && !('then' in (returned.prototype ?? {}))) {
      throw notAsync(this.where, decorator);
    }
  }

  /** Puts `wrapper` in the method's place, with all that other decorators have attached to it. */
  install(wrapper: Method): void {
    const { original } = this;
    for (const key of Reflect.getOwnMetadataKeys(original)) {
      Reflect.defineMetadata(key, Reflect.getOwnMetadata(key, original), wrapper);
    }
    Object.assign(wrapper, original);
    Object.defineProperties(wrapper, { name: { value: original.name }, length: { value: original.length } });
    this.descriptor!.value = wrapper;
  }

  async callOriginal(self: unknown, args: unknown[]): Promise<unknown> {
    return promiseOf(this.original.apply(self, args), this.where, this.decorator);
  }

  warnUnbound(): void {
    if (this.warned) return;
    this.warned = true;
    new Logger('XFetchCache').warn(
      `${this.where}: ${this.decorator} does nothing here, as this instance is not a singleton provider or controller ` +
        'of an app that imports XFetchCacheModule.forRoot()',
    );
  }
}

export function promiseOf(result: unknown, where: string, decorator: string): Promise<unknown> {
  if (typeof (result as PromiseLike<unknown> | undefined)?.then !== 'function') throw notAsync(where, decorator);
  return Promise.resolve(result);
}

function notAsync(where: string, decorator: string): TypeError {
  return new TypeError(`${where}: ${decorator} needs a method that returns a promise. Make it async`);
}
