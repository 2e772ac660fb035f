import type { TypeRegistry } from '../codec/type-registry.js';
import { ValueCodec } from '../codec/value-codec.js';
import type { Cache } from '../core/cache.js';
import type { Source } from '../core/call.js';
import { Counters } from '../core/events.js';
import { Contexts } from './contexts.js';
import type { ModuleSettings } from './module-settings.js';
import type { EntryOptions } from './options.js';

/** What decorated methods and the service both work with. */
export class Engine {
  readonly contexts: Contexts;
  readonly defaults: EntryOptions;
  readonly types: TypeRegistry;
  private readonly counters = new Map<string, Counters>();

  constructor(
    readonly cache: Cache,
    settings: ModuleSettings,
  ) {
    this.contexts = new Contexts(settings.context || undefined, settings.types);
    this.defaults = settings.defaults;
    this.types = settings.types;
  }

  sourceOf(name: string): Source {
    const counters = this.counters.get(name) ?? new Counters();
    this.counters.set(name, counters);
    return { name, counters, codec: new ValueCodec(this.types) };
  }

  stats(): Record<string, Counters> {
    // oxlint-disable-next-line typescript/no-misused-spread -- a plain snapshot is what is wanted
    return Object.fromEntries([...this.counters].map(([name, counters]) => [name, { ...counters }]));
  }
}
