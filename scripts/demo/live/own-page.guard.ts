import type { IncomingMessage } from 'node:http';
import type { CanActivate, ExecutionContext } from '@nestjs/common';

/** Loopback alone does not keep out another site open in the same browser, by a form or by a name that points here. */
export class OwnPageGuard implements CanActivate {
  canActivate(context: ExecutionContext): boolean {
    const { host = '', origin } = context.switchToHttp().getRequest<Pick<IncomingMessage, 'headers'>>().headers;
    return /^(127\.0\.0\.1|localhost)(:\d+)?$/.test(host) && (origin === undefined || origin === `http://${host}`);
  }
}
