import { type INestApplicationContext, Module, type ModuleMetadata } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { XFetchCacheModule, XFetchCacheService, type XFetchOptions } from 'nestjs-xfetch';

interface Program extends ModuleMetadata {
  /** Options that cannot be sent to a process, such as `context`. */
  options?: XFetchOptions;
  commands?: (app: INestApplicationContext, cache: XFetchCacheService) => Record<string, (...args: any[]) => unknown>;
}

/** The other end of `startPod`. */
export async function servePod({ options, commands, imports = [], ...metadata }: Program) {
  @Module({
    ...metadata,
    imports: [XFetchCacheModule.forRoot({ ...options, ...JSON.parse(process.argv[2]) }), ...imports],
  })
  class PodModule {}

  const app = await NestFactory.createApplicationContext(PodModule);
  const cache = app.get(XFetchCacheService);
  const own = commands?.(app, cache) ?? {};
  const orphaned = () => process.exit(1);
  process.on('disconnect', orphaned);

  const serve = async ({ id, command, args }: any) => {
    if (command === 'close') {
      await app.close();
      process.off('disconnect', orphaned).disconnect();
      return;
    }
    try {
      process.send!({ id, value: await (own[command] ? own[command](...args) : (cache as any)[command](...args)) });
    } catch (error) {
      process.send!({ id, error });
    }
  };
  process.on('message', (message) => void serve(message));
  process.send!({ id: 0 });
}
