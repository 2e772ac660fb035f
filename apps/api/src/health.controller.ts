import { Controller, Get } from '@nestjs/common';
import {
  type HealthCheckResult,
  HealthCheckService,
  type HealthIndicatorResult,
  HealthIndicatorService,
} from '@nestjs/terminus';
import { XFetchCacheService } from 'nestjs-xfetch';
import { Database } from '../../../libs/catalogue/src/index.js';

@Controller('health')
export class HealthController {
  constructor(
    private readonly health: HealthCheckService,
    private readonly indicators: HealthIndicatorService,
    private readonly cache: XFetchCacheService,
    private readonly database: Database,
  ) {}

  /** Depends on no server, since restarting this pod would mend none. */
  @Get('live')
  live(): { status: 'ok' } {
    return { status: 'ok' };
  }

  @Get('ready')
  ready(): Promise<HealthCheckResult> {
    const database = this.indicators.check('database').attempt(async () => {
      await this.database.query('SELECT 1');
    });
    return this.health.check([database.withTimeout(2000), () => this.cacheIndicator()]);
  }

  /** A pod still answers without Redis, so it is degraded (200) and stays in service. */
  private cacheIndicator(): HealthIndicatorResult {
    const { status, ...details } = this.cache.health();
    const indicator = this.indicators.check('cache');
    return status === 'up' ? indicator.up(details) : indicator.degraded(details);
  }
}
