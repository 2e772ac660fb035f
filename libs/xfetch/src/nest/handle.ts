import { BINDING, type Binding } from './declaration.js';
import type { Registry } from './registry.js';

/**
 * The binding that Nest injects. It depends on nothing, so a provider with decorated methods can itself be a
 * dependency of `forRootAsync`. The registry replaces it with one that is the instance's own.
 */
export class Handle implements Binding {
  readonly brand: typeof BINDING = BINDING;
  private registry: Registry | undefined;
  private early: string[] = [];

  connect(registry: Registry): void {
    this.registry = registry;
  }

  /** Sends the invalidations that were made before there was a cache. */
  async flush(): Promise<void> {
    if (this.early.length > 0) await this.invalidate(this.early.splice(0));
  }

  methodsOf(self: object): ReturnType<Binding['methodsOf']> {
    if (!this.registry) return 'early';
    void this.flush();
    return this.registry.methodsOf(self);
  }

  async invalidate(tags: readonly string[]): Promise<void> {
    if (this.registry) await this.registry.engine.cache.invalidator.invalidate(tags);
    else this.early = this.early.concat(tags);
  }
}
