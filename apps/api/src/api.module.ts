import { Module } from '@nestjs/common';
import { TerminusModule } from '@nestjs/terminus';
import { XFetchCacheModule } from 'nestjs-xfetch';
import { cacheOptions, CatalogueModule } from '../../../libs/catalogue/src/index.js';
import { CatalogueController } from './catalogue.controller.js';
import { HealthController } from './health.controller.js';

@Module({
  imports: [XFetchCacheModule.forRoot({ ...cacheOptions(), worker: false }), CatalogueModule, TerminusModule],
  controllers: [CatalogueController, HealthController],
})
export class ApiModule {}
