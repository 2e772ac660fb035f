import { BullModule, getQueueToken } from '@nestjs/bullmq';
import {
  type ConfigurableModuleAsyncOptions,
  ConfigurableModuleBuilder,
  type DynamicModule,
  Module,
} from '@nestjs/common';
import { DiscoveryModule, DiscoveryService } from '@nestjs/core';
import { QueueConnection, XFETCH_QUEUE } from '../bullmq/queue-connection.js';
import { escapePart } from '../codec/cache-key.js';
import { BINDING } from './declaration.js';
import { Handle } from './handle.js';
import { ModuleSettings } from './module-settings.js';
import type { XFetchOptions } from './options.js';
import { Runtime } from './runtime.js';
import { TransactionHosts } from './transaction-hosts.js';
import { XFetchCacheService } from './xfetch-cache.service.js';

const { ConfigurableModuleClass, MODULE_OPTIONS_TOKEN } = new ConfigurableModuleBuilder<XFetchOptions>()
  .setClassMethodName('forRoot')
  .setFactoryMethodName('createXFetchOptions')
  .build();

export type XFetchAsyncOptions = ConfigurableModuleAsyncOptions<XFetchOptions, 'createXFetchOptions'>;

function complete(definition: DynamicModule): DynamicModule {
  const queue = BullModule.registerQueueAsync({
    name: XFETCH_QUEUE,
    inject: [QueueConnection],
    useFactory: (connection: QueueConnection) => ({ ...connection.queueOptions(), forceDisconnectOnShutdown: false }),
  });
  return {
    ...definition,
    global: true,
    imports: [...(definition.imports ?? []), DiscoveryModule, queue],
    providers: [
      ...(definition.providers ?? []),
      { provide: BINDING, useClass: Handle },
      {
        provide: ModuleSettings,
        inject: [MODULE_OPTIONS_TOKEN],
        useFactory: (options: XFetchOptions) => new ModuleSettings(options),
      },
      {
        provide: QueueConnection,
        inject: [ModuleSettings],
        useFactory: ({ queueRedis, namespace }: ModuleSettings) =>
          new QueueConnection(queueRedis, escapePart(namespace)),
      },
      {
        provide: Runtime,
        inject: [ModuleSettings, QueueConnection, getQueueToken(XFETCH_QUEUE), DiscoveryService, BINDING],
        useFactory: (...parts: ConstructorParameters<typeof Runtime>) => new Runtime(...parts),
      },
      TransactionHosts,
      XFetchCacheService,
    ],
    exports: [XFetchCacheService, BINDING, QueueConnection, queue],
  };
}

/** Import it once, in the root module. It is global. */
@Module({})
export class XFetchCacheModule extends ConfigurableModuleClass {
  static override forRoot<Context>(options: XFetchOptions<Context> = {}): DynamicModule {
    return complete(super.forRoot(options));
  }

  static override forRootAsync(options: XFetchAsyncOptions): DynamicModule {
    return complete(super.forRootAsync(options));
  }
}
