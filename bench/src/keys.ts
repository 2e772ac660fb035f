import { AsyncLocalStorage } from 'node:async_hooks';
import { stringify } from 'safe-stable-stringify';

/** A cached method, whatever its parameters. */
export type Call = (...args: unknown[]) => Promise<unknown>;

export class SearchDto {
  category = 'garden';
  page = 0;
  sort = 'price';
  inStock = true;
}

export interface KeyShape {
  parameterTypes: unknown[];
  /** Calls a method with the arguments that stand for `id`. */
  invoke: (call: Call, id: number) => Promise<unknown>;
  idOf: (...args: unknown[]) => number;
  /** The cheapest string key that, like the library's own, never collides and ignores property order. */
  toKey: (...args: unknown[]) => string;
}

export const KEYS = {
  integer: { parameterTypes: [Number], invoke: (call, id) => call(id), idOf: Number, toKey: (id) => `${id as number}` },
  arguments: {
    parameterTypes: [String, Number, Boolean],
    invoke: (call, id) => call('garden', id, true),
    idOf: (_category, page) => page as number,
    // Only the first part is free text, so the parts cannot run into each other.
    toKey: (category, page, inStock) => `${category as string}:${page as number}:${inStock as boolean}`,
  },
  DTO: {
    parameterTypes: [SearchDto],
    // A new object on each call, as each request brings its own.
    invoke: (call, id) => {
      const search = new SearchDto();
      search.page = id;
      return call(search);
    },
    idOf: (search) => (search as SearchDto).page,
    toKey: (search) => stringify(search as SearchDto),
  },
} satisfies Record<string, KeyShape>;

export type KeyName = keyof typeof KEYS;

/** The request context of the `context` cells. */
export const tenant = new AsyncLocalStorage<string | undefined>();
