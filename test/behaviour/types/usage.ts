// Compiled, never run. Each line under @ts-expect-error must be rejected, and every other line accepted.
import type { Observable } from 'rxjs';
import { XFetchCached, XFetchCacheModule, type XFetchCacheService, XFetchEvict } from 'nestjs-xfetch';

interface Product {
  id: number;
}
declare function origin<T>(): T;

export class Accepted {
  @XFetchCached('30s', 2)
  async plain(_id: number, _locale?: string): Promise<Product> {
    return origin();
  }

  @XFetchCached({
    key: (id: number) => id,
    tags: (product: Product | null, id: number) => [`${id} ${product?.id}`],
    ttl: (product: Product | null) => (product ? '1m' : 0),
  })
  async typed(_id: number, _locale: string): Promise<Product | null> {
    return origin();
  }

  @XFetchCached({ key: (id) => id, tags: (product, id) => [`${id} ${product.id}`], refresh: 'local' })
  async unannotated(_id: number): Promise<Product> {
    return origin();
  }

  @XFetchCached({ tags: ['fixed'], readonly: true })
  async generic<T>(_value: T): Promise<T> {
    return origin();
  }

  @XFetchEvict({ tags: (saved: Product, id: number) => [`${saved.id} ${id}`], keys: ['total'] })
  async save(_id: number): Promise<Product> {
    return origin();
  }

  sync(): number {
    return origin();
  }
}

export class Rejected {
  // @ts-expect-error -- not a promise
  @XFetchCached('30s')
  sync(): number {
    return origin();
  }

  // @ts-expect-error -- not a promise
  @XFetchCached({ ttl: '30s' })
  stream(): Observable<number> {
    return origin();
  }

  // @ts-expect-error -- not a promise
  @XFetchEvict({ tags: ['t'] })
  syncWrite(): void {}

  // @ts-expect-error -- the id is a number
  @XFetchCached({ key: (id: string) => id })
  async keyType(_id: number): Promise<void> {}

  // @ts-expect-error -- there is no second argument
  @XFetchCached({ key: (id: number, locale: string) => [id, locale] })
  async keyCount(_id: number): Promise<void> {}

  // @ts-expect-error -- the result may be null
  @XFetchCached({ tags: (product: Product) => [`${product.id}`] })
  async tagsResult(): Promise<Product | null> {
    return origin();
  }

  // @ts-expect-error -- the result comes first
  @XFetchCached({ tags: (id: number) => [`${id}`] })
  async tagsOrder(_id: number): Promise<Product> {
    return origin();
  }

  // @ts-expect-error -- tags are strings
  @XFetchCached({ tags: () => [1] })
  async tagsType(): Promise<void> {}

  // @ts-expect-error -- the result is not text
  @XFetchCached({ ttl: (result: string) => result })
  async ttlResult(): Promise<Product> {
    return origin();
  }

  // @ts-expect-error -- misspelt
  @XFetchCached({ ttl: '1m', tgas: ['t'] })
  async unknownOption(): Promise<void> {}

  // @ts-expect-error -- there is no result
  @XFetchEvict({ tags: (saved: Product) => [`${saved.id}`] })
  async evictResult(_product: Product): Promise<void> {}

  // @ts-expect-error -- the id is a number
  @XFetchEvict({ keys: (_: unknown, id: string) => [id] })
  async evictArgument(_id: number): Promise<void> {}
}

export async function service(cache: XFetchCacheService, provider: Accepted) {
  await cache.invalidateCall(provider, 'plain', 1);
  await cache.invalidateCall(provider, 'plain', 1, 'en');
  // @ts-expect-error -- no such method
  await cache.invalidateCall(provider, 'plian', 1);
  // @ts-expect-error -- not asynchronous
  await cache.invalidateCall(provider, 'sync');
  // @ts-expect-error -- the id is a number
  await cache.invalidateCall(provider, 'plain', '1');
  // @ts-expect-error -- the locale is missing
  await cache.inspectCall(provider, 'typed', 1);

  const product = await cache.getOrCompute('k', () => provider.plain(1), { tags: ({ id }) => [id.toFixed()] });
  // @ts-expect-error -- the result has the loader's type
  product satisfies string;
  const [first] = await cache.getOrComputeMany(['k'], async () => new Map([['k', product]]));
  // @ts-expect-error -- the loader may omit a key
  first satisfies Product;

  cache.on('load', ({ cause, computeMs }) => `${cause} ${computeMs.toFixed()}`);
  // @ts-expect-error -- not a field of this event
  cache.on('late', ({ error }) => error);
}

XFetchCacheModule.forRoot({
  // @ts-expect-error -- restore gets what capture gives
  context: { capture: () => 'acme', restore: (_tenant: number, run: () => Promise<unknown>) => run() },
});
