import { isRecord } from '../codec/object-kind.js';
import { type RedisTarget, Server } from '../redis/connection.js';
import { refuse } from './option-checks.js';

const ADDRESS_FIELDS = ['url', 'host', 'port', 'path', 'sentinels', 'cluster'];

/** The server of the `redis` option, when that is not given. */
export function defaultServer(where: string): Server {
  const { REDIS_URL, NODE_ENV } = process.env;
  if (REDIS_URL) return serverOf(where, 'REDIS_URL', REDIS_URL);
  if (NODE_ENV === 'production') {
    throw new TypeError(
      `${where}: redis is not set, and production does not fall back to localhost. ` +
        'Set REDIS_URL or the redis option, or use redis: false for a single process',
    );
  }
  return new Server('redis://127.0.0.1:6379');
}

/** No message quotes a URL or an object, either of which may hold a password. */
export function serverOf(where: string, option: string, target: unknown): Server {
  if (typeof target === 'string') return new Server(urlOf(where, option, target));
  if (!isRecord(target)) refuse(where, option, typeof target === 'object' ? null : target, 'a URL or ioredis options');
  if (typeof target.duplicate === 'function') {
    throw new TypeError(
      `${where}: ${option} must be a URL or options, not a client. The cache opens its own connections`,
    );
  }
  const fields = Object.fromEntries(Object.entries(target).filter(([, value]) => value !== undefined));
  if (!ADDRESS_FIELDS.some((field) => field in fields)) {
    const given = Object.keys(fields).join(', ');
    throw new TypeError(`${where}: ${option} must have one of ${ADDRESS_FIELDS.join(', ')}, but has only { ${given} }`);
  }
  if ('host' in target && !['host', 'url', 'path', 'sentinels'].some((field) => fields[field])) {
    refuse(where, `${option}.host`, target.host, 'a host name');
  }
  if ('port' in fields && !(Number(fields.port) > 0)) refuse(where, `${option}.port`, fields.port, 'a port number');
  if ('cluster' in fields && !(Array.isArray(fields.cluster) && fields.cluster.length > 0)) {
    throw new TypeError(`${where}: ${option}.cluster must be an array of one or more nodes, such as [{ host, port }]`);
  }
  if ('url' in fields) fields.url = urlOf(where, `${option}.url`, String(fields.url));
  return new Server(fields as RedisTarget);
}

function urlOf(where: string, option: string, text: string): string {
  const trimmed = text.trim();
  if (trimmed.startsWith('/')) return trimmed;
  const url = /^[\w.-]+:\d+$/.test(trimmed) ? `redis://${trimmed}` : trimmed.replace(/^\w+/, (s) => s.toLowerCase());
  const parsed = URL.canParse(url) ? new URL(url) : undefined;
  if (parsed?.hostname && /^rediss?:$/.test(parsed.protocol) && /^\/?\d*$/.test(parsed.pathname)) return url;
  return refuse(
    where,
    option,
    withoutSecrets(trimmed),
    'a URL such as redis://host:6379/0, with any password percent-encoded',
  );
}

/** A password may stand before an `@` or after a `?`, and may itself hold either. */
function withoutSecrets(url: string): string {
  const [, scheme = '', rest] = /^(\w+:\/\/)?(.*)$/s.exec(url)!;
  return scheme + (/\?.*@/s.test(rest) ? '***' : rest.replace(/.*@/s, '***@').replace(/\?.*/s, '?***'));
}
