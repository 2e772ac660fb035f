import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import { Redis } from 'ioredis';
import { LRUCache } from 'lru-cache';
import {
  type Bestseller,
  BESTSELLERS_TTL_MS,
  CatalogueRepository,
  type Category,
  type Product,
  PRODUCT_TTL_MS,
  requiredSetting,
} from '../../../libs/catalogue/src/index.js';
import { tellParent } from './messages.js';

/** The usual cache-aside code, with the same TTLs: get, and on a miss query and set. In memory when there is no Redis. */
@Injectable()
export class PlainTtlCatalogue implements OnApplicationShutdown {
  private readonly store: Redis | LRUCache<string, string>;

  constructor(private readonly repository: CatalogueRepository) {
    const url = requiredSetting('REDIS_URL');
    const keyPrefix = `${requiredSetting('CACHE_NAMESPACE')}:plain:`;
    this.store = url === 'none' ? new LRUCache({ max: 100_000 }) : new Redis(url, { keyPrefix });
  }

  find(id: number): Promise<Product | null> {
    return this.cached(`product:${id}`, PRODUCT_TTL_MS, () => this.repository.find(id));
  }

  bestsellers(category: Category): Promise<Bestseller[]> {
    return this.cached(`bestsellers:${category}`, BESTSELLERS_TTL_MS, async () => {
      const list = await this.repository.bestsellers(category);
      tellParent({ type: 'stored', strategy: 'ttl', cause: 'miss' });
      return list;
    });
  }

  onApplicationShutdown(): void {
    if (this.store instanceof Redis) this.store.disconnect();
  }

  private async cached<T>(key: string, ttl: number, query: () => Promise<T>): Promise<T> {
    const hit = await this.store.get(key);
    if (hit) return JSON.parse(hit) as T;
    const value = await query();
    if (this.store instanceof Redis) await this.store.set(key, JSON.stringify(value), 'PX', ttl);
    else this.store.set(key, JSON.stringify(value), { ttl });
    return value;
  }
}
