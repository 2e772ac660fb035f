import { TypeRegistry } from '../codec/type-registry.js';
import { isRecord } from '../codec/object-kind.js';
import type { AmbientTransactions, PodSettings } from '../core/pod.js';
import type { Server } from '../redis/connection.js';
import type { Telemetry } from '../telemetry/telemetry.js';
import { checkEntryOptions } from './entry-settings.js';
import { hostPackageName } from './host-name.js';
import { checkFields, checkFunction, countOf, durationMs, positiveDurationMs, refuse } from './option-checks.js';
import type { ContextOptions, EntryOptions, XFetchOptions } from './options.js';
import { defaultServer, serverOf } from './redis-option.js';

const WHERE = 'XFetchCacheModule.forRoot';
const MIB = 2 ** 20;
const MODULE_OPTIONS: readonly (keyof XFetchOptions)[] = [
  'redis',
  'namespace',
  'defaults',
  'worker',
  'queue',
  'l1',
  'redisTimeout',
  'maxValueBytes',
  'context',
  'transactions',
  'types',
  'telemetry',
];

/** The module's options, checked and with their defaults. */
export class ModuleSettings {
  readonly redis: Server | undefined;
  readonly queueRedis: Server | undefined;
  readonly namespace: string;
  readonly defaults: EntryOptions;
  readonly isWorker: boolean;
  readonly concurrency: number;
  readonly maxWaiting: number;
  readonly l1: PodSettings['l1'];
  readonly redisTimeoutMs: number;
  readonly maxValueBytes: number;
  /** `undefined` when the app has not said, and `false` when it has said that there is none. */
  readonly context: ContextOptions | false | undefined;
  readonly transactions: AmbientTransactions | false | undefined;
  readonly types: TypeRegistry;
  readonly telemetry: Telemetry | undefined;

  constructor(options: XFetchOptions) {
    if (typeof options === 'string') throw new TypeError(`${WHERE}: options must be an object, as in { redis: url }`);
    checkFields(WHERE, '', options, MODULE_OPTIONS);
    const { redis, queue = {}, worker = true, defaults = {}, l1 = {}, telemetry } = options;

    if (redis === undefined) this.redis = defaultServer(WHERE);
    else if (redis !== false) this.redis = serverOf(WHERE, 'redis', redis);
    this.redisTimeoutMs = positiveDurationMs(WHERE, 'redisTimeout', options.redisTimeout ?? 500);

    checkFields(WHERE, 'queue', queue, ['maxWaiting', 'redis']);
    if (queue.redis !== undefined && !this.redis)
      throw new TypeError(`${WHERE}: queue.redis cannot go with redis: false`);
    this.queueRedis = queue.redis === undefined ? this.redis : serverOf(WHERE, 'queue.redis', queue.redis);
    this.maxWaiting = countOf(WHERE, 'queue.maxWaiting', queue.maxWaiting ?? 10_000);

    if (typeof worker !== 'boolean') checkFields(WHERE, 'worker', worker, ['concurrency']);
    this.isWorker = worker !== false;
    this.concurrency = countOf(
      WHERE,
      'worker.concurrency',
      (typeof worker === 'object' ? worker : {}).concurrency ?? 16,
    );

    this.namespace = options.namespace ?? hostPackageName() ?? 'xfetch';
    if (typeof this.namespace !== 'string' || this.namespace === '') {
      refuse(WHERE, 'namespace', this.namespace, 'a non-empty string');
    }

    checkEntryOptions(`${WHERE} defaults`, defaults, []);
    this.defaults = { ...defaults };
    this.l1 = l1Of(l1);
    this.maxValueBytes = countOf(WHERE, 'maxValueBytes', options.maxValueBytes ?? 16 * MIB);
    if (this.maxValueBytes > 256 * MIB) refuse(WHERE, 'maxValueBytes', this.maxValueBytes, 'at most 256 MiB');
    this.context = hooksOf('context', options.context, ['capture', 'restore'], []);
    this.transactions = transactionsOf(options.transactions);
    this.types = typesOf(options.types);

    if (telemetry !== undefined && !(isRecord(telemetry) && typeof telemetry.attach === 'function')) {
      refuse(WHERE, 'telemetry', telemetry, "the result of openTelemetry() from 'nestjs-xfetch/otel'");
    }
    this.telemetry = telemetry;
  }
}

function l1Of(option: NonNullable<XFetchOptions['l1']>): PodSettings['l1'] {
  const limits = option === false ? {} : option;
  checkFields(WHERE, 'l1', limits, ['maxEntries', 'maxBytes', 'maxStaleness']);
  return {
    maxEntries: option === false ? 0 : countOf(WHERE, 'l1.maxEntries', limits.maxEntries ?? 100_000),
    maxBytes: countOf(WHERE, 'l1.maxBytes', limits.maxBytes ?? 64 * MIB),
    maxStalenessMs: durationMs(WHERE, 'l1.maxStaleness', limits.maxStaleness ?? 1000),
  };
}

function hooksOf<Hooks>(option: string, hooks: Hooks, required: string[], optional: string[]): Hooks {
  if (hooks === undefined || hooks === false) return hooks;
  if (!isRecord(hooks)) refuse(WHERE, option, hooks, `false or an object with ${required.join(' and ')}`);
  // An instance may have other fields of its own.
  if (hooks.constructor?.name === 'Object') checkFields(WHERE, option, hooks, [...required, ...optional]);
  for (const name of [...required, ...optional.filter((field) => hooks[field] !== undefined)]) {
    checkFunction(WHERE, `${option}.${name}`, hooks[name]);
  }
  return hooks;
}

function transactionsOf(option: XFetchOptions['transactions']): XFetchOptions['transactions'] {
  const hooks = hooksOf('transactions', option, ['isActive'], ['afterSettle']);
  // An `isActive` that gives the transaction itself means yes.
  return hooks && { isActive: () => Boolean(hooks.isActive()), afterSettle: hooks.afterSettle?.bind(hooks) };
}

function typesOf(types: XFetchOptions['types']): TypeRegistry {
  try {
    return new TypeRegistry(types ?? []);
  } catch (error) {
    throw new TypeError(`${WHERE}: ${(error as Error).message}`);
  }
}
