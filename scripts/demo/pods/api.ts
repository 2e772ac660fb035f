import { Module } from '@nestjs/common';
import { ApiModule } from '../../../apps/api/src/api.module.js';
import { serve } from '../../../apps/api/src/serve.js';
import { CatalogueModule } from '../../../libs/catalogue/src/index.js';
import { attach } from './attach.js';
import { ComparisonController } from './comparison.controller.js';
import { PlainTtlCatalogue } from './plain-ttl.catalogue.js';

/** The API as it is deployed, plus the routes that it is compared with. */
@Module({ imports: [ApiModule, CatalogueModule], controllers: [ComparisonController], providers: [PlainTtlCatalogue] })
class DemoApiModule {}

attach(await serve(DemoApiModule));
