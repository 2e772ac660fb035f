import type { INestApplicationContext } from '@nestjs/common';
import { XFetchCacheService } from 'nestjs-xfetch';
import { tellParent } from './messages.js';

/** Reports a started app, and each list that it computes, to the demo. */
export function attach(app: INestApplicationContext): void {
  app.get(XFetchCacheService).on('load', ({ name, cause }) => {
    if (name.endsWith('bestsellers')) tellParent({ type: 'stored', strategy: 'xfetch', cause });
  });
  tellParent({ type: 'ready' });
}
