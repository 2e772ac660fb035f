import pg from 'pg';
import { requiredSetting, seed } from '../../../libs/catalogue/src/index.js';

const database = new pg.Client({ connectionString: requiredSetting('DATABASE_URL'), connectionTimeoutMillis: 10_000 });
await database.connect();
console.log((await seed(database)) ? 'Created the catalogue.' : 'A products table exists: nothing was changed.');
await database.end();
