export { freePort } from './free-port.js';
export { MissingProgramError } from './locate.js';
export { startPostgres, type PostgresServer } from './postgres.js';
export { startRedis, startSentinel, type RedisOptions, type RedisServer } from './redis.js';
