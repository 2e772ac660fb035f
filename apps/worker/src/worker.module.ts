import { Module } from '@nestjs/common';
import { XFetchCacheModule } from 'nestjs-xfetch';
import { cacheOptions, CatalogueModule } from '../../../libs/catalogue/src/index.js';

@Module({
  // Fewer jobs at once than the pool has connections, so that none waits for one.
  imports: [XFetchCacheModule.forRoot({ ...cacheOptions(), worker: { concurrency: 8 } }), CatalogueModule],
})
export class WorkerModule {}
