import { servePod } from '../support/serve-pod.js';
import { gate } from '../support/waiting.js';

let loads = 0;
const origin = gate<unknown>();

await servePod({
  options: { defaults: { ttl: '10m', beta: 0 } },
  commands: (_, cache) => ({
    loads: () => loads,
    load: (key: string, value: unknown) => cache.getOrCompute(key, () => (loads++, value)),
    /** Its load ends with `answer` or `fail`. */
    loadSlowly: (key: string) =>
      cache
        .getOrCompute(key, () => (loads++, origin.opened), { ttl: (value) => (value === 'private' ? 0 : '10m') })
        .catch((error: Error) => error.message),
    answer: origin.open,
    fail: () => origin.fail(new Error('failed')),
  }),
});
