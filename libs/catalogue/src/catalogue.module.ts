import { type BeforeApplicationShutdown, Module } from '@nestjs/common';
import { XFetchCacheService } from 'nestjs-xfetch';
import { CatalogueRepository } from './catalogue.repository.js';
import { CatalogueService } from './catalogue.service.js';
import { Database } from './database.js';

@Module({
  providers: [Database, CatalogueRepository, CatalogueService],
  exports: [Database, CatalogueRepository, CatalogueService],
})
export class CatalogueModule implements BeforeApplicationShutdown {
  constructor(private readonly cache: XFetchCacheService) {}

  /** Running refreshes need the database, which closes before the cache does. */
  async beforeApplicationShutdown(): Promise<void> {
    await this.cache.drain();
  }
}
