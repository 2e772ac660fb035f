import type { OnApplicationShutdown } from '@nestjs/common';
import { BINDING, type Binding } from './declaration.js';
import type { Registry } from './registry.js';

/** Weak, since an app that fails to boot is never shut down. */
const running = new Set<WeakRef<Handle>>();

/** The apps of this process, for an instance into which Nest has injected nothing. */
export function runningHandles(): Handle[] {
  for (const reference of running) if (!reference.deref()) running.delete(reference);
  return [...running].map((reference) => reference.deref()!);
}

/**
 * The binding that Nest injects. It depends on nothing, so a provider with decorated methods can itself be a
 * dependency of `forRootAsync`. The registry replaces it with one that is the instance's own.
 */
export class Handle implements Binding, OnApplicationShutdown {
  readonly brand: typeof BINDING = BINDING;
  private registry: Registry | undefined;
  private early: string[] = [];
  private readonly reference = new WeakRef(this);

  constructor() {
    running.add(this.reference);
  }

  onApplicationShutdown(): void {
    running.delete(this.reference);
  }

  provides(instance: unknown): boolean {
    return this.registry?.wrappers().some((wrapper) => wrapper.instance === instance) ?? false;
  }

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
