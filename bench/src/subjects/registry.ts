import type { Subject } from './subject.js';

// Loaded on demand: a peer's process holds none of the library, nor the library's any peer.
const ours = (): Promise<typeof import('./xfetch.js')> => import('./xfetch.js');
const peers = (): Promise<typeof import('./peers.js')> => import('./peers.js');
const floors = (): Promise<typeof import('./floors.js')> => import('./floors.js');

export const SUBJECTS = {
  xfetch: async () => (await ours()).xfetch({ through: 'decorator' }),
  'xfetch, readonly': async () => (await ours()).xfetch({ through: 'decorator', readonly: true }),
  'xfetch, L1 on': async () => (await ours()).xfetch({ through: 'decorator', keepL1: true }),
  'xfetch service': async () => (await ours()).xfetch({ through: 'service' }),
  'xfetch service, readonly': async () => (await ours()).xfetch({ through: 'service', readonly: true }),
  'cache-manager': async () => (await peers()).cacheManager(),
  'async-cache-dedupe': async () => (await peers()).asyncCacheDedupe('shared'),
  'async-cache-dedupe, JSON copy': async () => (await peers()).asyncCacheDedupe('copy'),
  'layered-loader': async () => (await peers()).layeredLoader(),
  BentoCache: async () => (await peers()).bentoCache('copy'),
  'BentoCache, shared': async () => (await peers()).bentoCache('shared'),
  cacheable: async () => (await peers()).cacheable('copy'),
  'cacheable, shared': async () => (await peers()).cacheable('shared'),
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
