import { Injectable, Logger, type OnApplicationShutdown } from '@nestjs/common';
import pg from 'pg';
import { requiredSetting, wholeSetting } from './settings.js';

@Injectable()
export class Database extends pg.Pool implements OnApplicationShutdown {
  constructor() {
    super({
      connectionString: requiredSetting('DATABASE_URL'),
      max: wholeSetting('DATABASE_POOL_SIZE', 10),
      connectionTimeoutMillis: 2000,
      query_timeout: 10_000,
    });
    // Without a listener, an idle connection that breaks ends the process.
    this.on('error', (error) => new Logger(Database.name).warn(error.message));
  }

  onApplicationShutdown(): Promise<void> {
    return this.end();
  }
}
