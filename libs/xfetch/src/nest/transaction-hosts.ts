import { Injectable, type OnModuleInit } from '@nestjs/common';
import type { Cache } from '../core/cache.js';
import { inCleanContext } from '../core/scope.js';
import { isTransactionHost } from './boot-refusals.js';
import { ModuleSettings } from './module-settings.js';
import { Runtime } from './runtime.js';

/** The part of @nestjs-cls/transactional's `TransactionHost` through which `@Transactional` goes too. */
interface Host {
  withTransaction(...args: unknown[]): Promise<unknown>;
}

const OPEN_NOTHING: unknown[] = ['SUPPORTS', 'NOT_SUPPORTED', 'NEVER'];

/**
 * Puts `transaction(fn)` around each transaction of @nestjs-cls/transactional. `isActive` cannot see those end: a nested
 * `@Transactional` method runs on a copy of the store, in which `isTransactionActive()` stays true for good.
 */
@Injectable()
export class TransactionHosts implements OnModuleInit {
  constructor(
    private readonly settings: ModuleSettings,
    private readonly runtime: Runtime,
  ) {}

  onModuleInit(): void {
    const { transactions } = this.settings;
    if (!transactions || transactions.afterSettle) return;
    const { registry, engine } = this.runtime;
    const hosts = registry.wrappers().filter(isTransactionHost);
    for (const host of new Set(hosts.map(({ instance }) => instance as Host | undefined))) {
      if (typeof host?.withTransaction === 'function') follow(host, engine.cache);
    }
  }
}

function follow(host: Host, { invalidator, pod }: Cache): void {
  const original = host.withTransaction.bind(host);
  host.withTransaction = async (...args) => {
    const [propagation] = args;
    if (OPEN_NOTHING.includes(propagation)) return original(...args);
    const deferred = pod.scopes.current()?.transaction();
    if (!deferred) return invalidator.transaction(() => original(...args));
    if (propagation !== 'REQUIRES_NEW') return original(...args);

    // It commits before the transaction around it, so its invalidations cannot wait for that one.
    const earlier = deferred.length;
    try {
      return await original(...args);
    } finally {
      await inCleanContext(() => Promise.all(deferred.slice(earlier).map((one) => invalidator.invalidate(one))));
    }
  };
}
