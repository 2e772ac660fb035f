import { userTag } from '../codec/cache-key.js';
import { NO_TAGS } from '../codec/envelope.js';
import { isRecord } from '../codec/object-kind.js';
import type { Policy } from '../core/call.js';
import { checkStrings, durationMs, positiveDurationMs, refuse, refuseUnknown } from './option-checks.js';
import type { EntryOptions } from './options.js';

const ENTRY_OPTIONS = 'ttl beta tags staleWhileRevalidate staleIfError timeout readonly version context'.split(' ');

/** Throws for a bad value, or for a name that is neither an entry option nor among `others`. */
export function checkEntryOptions(where: string, options: unknown, others: readonly string[]): void {
  if (!isRecord(options)) refuse(where, 'options', options, "an object such as { ttl: '30s' }");
  for (const name in options) {
    const value = options[name];
    switch (name) {
      case 'ttl':
        if (value !== undefined && typeof value !== 'function') durationMs(where, name, value);
        break;
      case 'tags':
        if (value !== undefined && typeof value !== 'function') checkStrings(where, name, value);
        break;
      case 'readonly':
      case 'context':
        if (value !== undefined && typeof value !== 'boolean') refuse(where, name, value, 'true or false');
        break;
      case 'staleWhileRevalidate':
      case 'staleIfError':
        if (value !== undefined) durationMs(where, name, value);
        break;
      case 'timeout':
        if (value !== undefined) positiveDurationMs(where, name, value);
        break;
      case 'beta':
        if (value !== undefined && !(Number.isFinite(value) && (value as number) >= 0)) {
          refuse(where, name, value, 'a number from 0 up');
        }
        break;
      case 'version':
        if (value !== undefined && typeof value !== 'string' && !Number.isFinite(value)) {
          refuse(where, name, value, 'a string or a number');
        }
        break;
      default:
        if (!others.includes(name)) refuseUnknown(where, name, [...ENTRY_OPTIONS, ...others]);
    }
  }
}

export function versionOf(options: EntryOptions, defaults: EntryOptions): string {
  return `${options.version ?? defaults.version ?? ''}`;
}

export function isReadonly(options: EntryOptions, defaults: EntryOptions): boolean {
  return options.readonly ?? defaults.readonly ?? false;
}

export function usesContext(options: EntryOptions, defaults: EntryOptions): boolean {
  return options.context ?? defaults.context ?? true;
}

/** Checked entry options over the module's defaults. */
export class EntrySettings implements Policy {
  readonly beta: number;
  readonly staleWhileRevalidateMs: number;
  readonly staleIfErrorMs: number;
  readonly timeoutMs: number;
  readonly readonly: boolean;
  readonly hasLateTags: boolean;
  readonly version: string;
  readonly usesContext: boolean;
  /** The tags that do not depend on the result. */
  readonly tags: readonly string[];
  private readonly ttl: NonNullable<EntryOptions['ttl']>;
  private readonly lateTags: ((result: unknown, ...args: unknown[]) => unknown) | undefined;

  constructor(
    private readonly where: string,
    options: EntryOptions,
    defaults: EntryOptions,
  ) {
    const tags = options.tags ?? defaults.tags;
    const timeout = options.timeout ?? defaults.timeout;
    const revalidating = options.staleWhileRevalidate ?? defaults.staleWhileRevalidate ?? 0;
    this.beta = options.beta ?? defaults.beta ?? 1;
    this.staleWhileRevalidateMs = durationMs(where, 'staleWhileRevalidate', revalidating);
    this.staleIfErrorMs = durationMs(where, 'staleIfError', options.staleIfError ?? defaults.staleIfError ?? 0);
    this.timeoutMs = timeout === undefined ? Infinity : durationMs(where, 'timeout', timeout);
    this.readonly = isReadonly(options, defaults);
    this.hasLateTags = typeof tags === 'function';
    this.version = versionOf(options, defaults);
    this.usesContext = usesContext(options, defaults);
    this.tags = tags === undefined || typeof tags === 'function' ? NO_TAGS : [...new Set(tags)].map(userTag);
    this.ttl = options.ttl ?? defaults.ttl ?? 60_000;
    this.lateTags = typeof tags === 'function' ? tags : undefined;
  }

  ttlOf(result: unknown, args: readonly unknown[]): number {
    const { ttl, where } = this;
    return typeof ttl === 'function' ? durationMs(where, 'ttl()', ttl(result, ...args)) : durationMs(where, 'ttl', ttl);
  }

  lateTagsOf(result: unknown, args: readonly unknown[]): readonly string[] {
    const { lateTags } = this;
    if (!lateTags) return NO_TAGS;
    const tags = lateTags(result, ...args);
    checkStrings(this.where, 'tags()', tags);
    return tags.map(userTag);
  }
}
