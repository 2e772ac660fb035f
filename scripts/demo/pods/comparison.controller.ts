import { Controller, Get, Param, ParseEnumPipe, Post, ServiceUnavailableException } from '@nestjs/common';
import { categoryPipe } from '../../../apps/api/src/catalogue.controller.js';
import { WholeNumberPipe } from '../../../apps/api/src/whole-number.pipe.js';
import {
  type Bestseller,
  CatalogueRepository,
  CatalogueService,
  Category,
  type Product,
} from '../../../libs/catalogue/src/index.js';
import { BURST_CALLS, type Outcome, STRATEGIES, type Strategy } from './messages.js';
import { PlainTtlCatalogue } from './plain-ttl.catalogue.js';

export const strategyPipe = new ParseEnumPipe(Object.fromEntries(STRATEGIES.map((name) => [name, name])));

/** The catalogue's reads behind each strategy, through the same routes, pool and queries. */
@Controller('compare')
export class ComparisonController {
  private readonly readers: Record<Strategy, Pick<CatalogueService, 'find' | 'bestsellers'>>;

  constructor(none: CatalogueRepository, ttl: PlainTtlCatalogue, xfetch: CatalogueService) {
    this.readers = { none, ttl, xfetch };
  }

  @Get(':strategy/products/:id')
  find(
    @Param('strategy', strategyPipe) strategy: Strategy,
    @Param('id', WholeNumberPipe) id: number,
  ): Promise<Product | null> {
    return this.readers[strategy].find(id).catch(unavailable);
  }

  @Get(':strategy/bestsellers/:category')
  bestsellers(
    @Param('strategy', strategyPipe) strategy: Strategy,
    @Param('category', categoryPipe) category: Category,
  ): Promise<Bestseller[]> {
    return this.readers[strategy].bestsellers(category).catch(unavailable);
  }

  /** Makes this pod's share of the burst in one tick, with no sockets between the callers and the cache. */
  @Post(':strategy/burst/:category/:pods')
  burst(
    @Param('strategy', strategyPipe) strategy: Strategy,
    @Param('category', categoryPipe) category: Category,
    @Param('pods', WholeNumberPipe) pods: number,
  ): Promise<Outcome[]> {
    const began = performance.now();
    const call = (): Promise<Outcome> =>
      this.readers[strategy].bestsellers(category).then(
        () => ({ latencyMs: performance.now() - began }),
        (error: Error) => ({ latencyMs: performance.now() - began, error: error.message }),
      );
    return Promise.all(Array.from({ length: BURST_CALLS / Math.max(pods, 1) }, call));
  }
}

/** An exhausted pool is an expected result here, not an error to log thousands of times. */
function unavailable(error: Error): never {
  throw new ServiceUnavailableException(error.message);
}
