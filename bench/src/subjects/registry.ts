import type { Subject } from './subject.js';

// Loaded on demand: a process holds one subject's code and no other's.
const ours = (): Promise<typeof import('./xfetch.js')> => import('./xfetch.js');
const floors = (): Promise<typeof import('./floors.js')> => import('./floors.js');

export const SUBJECTS = {
  xfetch: async () => (await ours()).xfetch({ through: 'decorator' }),
  'xfetch, readonly': async () => (await ours()).xfetch({ through: 'decorator', readonly: true }),
  'xfetch, L1 on': async () => (await ours()).xfetch({ through: 'decorator', keepL1: true }),
  'xfetch service': async () => (await ours()).xfetch({ through: 'service' }),
  'xfetch service, readonly': async () => (await ours()).xfetch({ through: 'service', readonly: true }),
  'cache-manager': async () => (await import('./peers/cache-manager.js')).cacheManager(),
  'async-cache-dedupe': async () => (await import('./peers/async-cache-dedupe.js')).asyncCacheDedupe('shared'),
  'async-cache-dedupe, JSON copy': async () => (await import('./peers/async-cache-dedupe.js')).asyncCacheDedupe('copy'),
  'layered-loader': async () => (await import('./peers/layered-loader.js')).layeredLoader('fifo-map'),
  'layered-loader, object': async () => (await import('./peers/layered-loader.js')).layeredLoader('fifo-object'),
  BentoCache: async () => (await import('./peers/bentocache.js')).bentoCache('copy'),
  'BentoCache, shared': async () => (await import('./peers/bentocache.js')).bentoCache('shared'),
  cacheable: async () => (await import('./peers/cacheable.js')).cacheable('copy'),
  'cacheable, shared': async () => (await import('./peers/cacheable.js')).cacheable('shared'),
  'awaited Map': async () => (await floors()).awaitedMap,
  'raw GET': async () => (await floors()).rawGet,
} satisfies Record<string, () => Promise<Subject>>;

export type SubjectName = keyof typeof SUBJECTS;

export const PEERS: SubjectName[] = [
  'cache-manager',
  'async-cache-dedupe',
  'layered-loader',
  'BentoCache',
  'cacheable',
];

export function namespaceOf(label: string): string {
  return label.replaceAll(/\W+/g, '-');
}
