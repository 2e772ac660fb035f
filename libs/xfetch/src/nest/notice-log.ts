import { Logger } from '@nestjs/common';
import type { Events } from '../core/events.js';

const QUIET_MS = 60_000;

/** Logs notices, each topic at most once a minute. Topics come from the code and from method names, so they are few. */
export function logNotices(events: Events): void {
  const logger = new Logger('XFetchCache');
  const topics = new Map<string, { loggedAt: number; skipped: number }>();
  events.on('notice', ({ level, topic, message }) => {
    const now = performance.now();
    const last = topics.get(topic);
    if (last && now < last.loggedAt + QUIET_MS) {
      last.skipped++;
      return;
    }
    topics.set(topic, { loggedAt: now, skipped: 0 });
    logger[level](last?.skipped ? `${message} (${last.skipped} more like it were not logged)` : message);
  });
}
