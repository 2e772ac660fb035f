import type { XFetchOptions } from 'nestjs-xfetch';
import { openTelemetry } from 'nestjs-xfetch/otel';

export function requiredSetting(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`Set the environment variable ${name}.`);
  return value;
}

export function wholeSetting(name: string, fallback: number): number {
  const value = process.env[name];
  if (!value) return fallback;
  if (!/^[1-9]\d*$/.test(value)) throw new Error(`${name} must be a whole number above 0, not "${value}".`);
  return Number(value);
}

export function listenHost(): string {
  return process.env.LISTEN_HOST || '127.0.0.1';
}

/** What API and worker pods must agree on. `REDIS_URL=none` runs one process without Redis. */
export function cacheOptions(): XFetchOptions {
  const redisUrl = requiredSetting('REDIS_URL');
  return {
    redis: redisUrl === 'none' ? false : redisUrl,
    namespace: process.env.CACHE_NAMESPACE || 'catalogue',
    telemetry: openTelemetry(),
  };
}
