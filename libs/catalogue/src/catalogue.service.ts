import { Injectable } from '@nestjs/common';
import { XFetchCached, XFetchEvict } from 'nestjs-xfetch';
import { CatalogueRepository } from './catalogue.repository.js';
import type { Bestseller, Category, Product } from './product.js';

export const PRODUCT_TTL_MS = 300_000;
/** Short, so that a few seconds of load cross several expiries. */
export const BESTSELLERS_TTL_MS = 3000;

const productTag = (id: number): string => `product:${id}`;

@Injectable()
export class CatalogueService {
  constructor(private readonly repository: CatalogueRepository) {}

  @XFetchCached({ ttl: PRODUCT_TTL_MS, tags: (_: Product | null, id: number) => [productTag(id)] })
  find(id: number): Promise<Product | null> {
    return this.repository.find(id);
  }

  @XFetchCached({ ttl: BESTSELLERS_TTL_MS, tags: (list: Bestseller[]) => list.map(({ id }) => productTag(id)) })
  bestsellers(category: Category): Promise<Bestseller[]> {
    return this.repository.bestsellers(category);
  }

  /** One tag drops the product and every list that holds it, on every pod. */
  @XFetchEvict({ tags: (_: Product | null, id: number) => [productTag(id)] })
  setPrice(id: number, priceCents: number): Promise<Product | null> {
    return this.repository.setPrice(id, priceCents);
  }
}
