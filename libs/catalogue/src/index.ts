export { CatalogueModule } from './catalogue.module.js';
export { CatalogueRepository } from './catalogue.repository.js';
export { BESTSELLERS_TTL_MS, CatalogueService, PRODUCT_TTL_MS } from './catalogue.service.js';
export { Database } from './database.js';
export { serveMetrics } from './metrics.js';
export { type Bestseller, Category, type Product } from './product.js';
export { seed } from './seed.js';
export { cacheOptions, listenHost, requiredSetting, wholeSetting } from './settings.js';
