import { BINDING, declarationsOf } from './declaration.js';
import type { ModuleSettings } from './module-settings.js';
import { nameOfToken, type Wrapper } from './registry.js';

/** Refuses an app in which the cache could give one request another's answer. */
export function refuseUnsafeApp(wrappers: readonly Wrapper[], settings: ModuleSettings): void {
  if (wrappers.filter(({ token }) => token === BINDING).length > 1) {
    throw new Error(
      'XFetchCacheModule.forRoot is imported more than once. It is global: import it in the root module only',
    );
  }
  wrappers.forEach(refuseScoped);

  if (settings.context === undefined && wrappers.some(({ token }) => nameOfToken(token) === 'ClsService')) {
    throw new Error(
      'This app uses nestjs-cls, whose request state is not part of any cache key. In XFetchCacheModule.forRoot, set ' +
        'context to { capture, restore } for what changes an answer, such as the tenant, or to false if nothing does',
    );
  }
  if (settings.transactions === undefined && wrappers.some(isTransactionHost)) {
    throw new Error(
      'This app has a TransactionHost, so uncommitted rows could be cached. In XFetchCacheModule.forRoot, set ' +
        'transactions to { isActive }, or to false if no cached method or invalidation runs in a transaction',
    );
  }
}

export function isTransactionHost({ token }: Wrapper): boolean {
  return /^TransactionHost(_|$)/.test(nameOfToken(token));
}

function refuseScoped(wrapper: Wrapper): void {
  // A factory does not say what it makes, but its token often does.
  const type: unknown = wrapper.inject ? wrapper.token : wrapper.metatype;
  const [cached] = (typeof type === 'function' && declarationsOf(type.prototype as object)) || [];
  if (!cached || wrapper.isAlias || (!wrapper.isTransient && wrapper.isDependencyTreeStatic())) return;
  const scope = wrapper.isTransient ? 'transient' : 'request-scoped, or depends on a provider that is';
  throw new Error(
    `${cached.where}: @XFetchCached cannot be used on ${nameOfToken(wrapper.token)}, which is ${scope}. Its state is ` +
      'not part of the key. Make it a singleton, and pass that state as an argument or declare it in the context option',
  );
}
