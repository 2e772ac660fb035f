import type { Redis } from 'ioredis';

/** What in a server's settings does not suit a cache, as one message. Settings that it will not show are left out. */
export async function adviceFor(server: Redis, holdsJobs: boolean): Promise<string | undefined> {
  const [info, save] = await Promise.all([server.info().catch(() => ''), server.config('GET', 'save').catch(() => [])]);
  const field = (name: string): string | undefined => new RegExp(`^${name}:(\\S+)`, 'm').exec(info)?.[1];
  const policy = field('maxmemory_policy');
  const points = [];

  if (field('maxmemory') === '0') {
    points.push('It has no maxmemory, so it can outgrow its host: set one, with maxmemory-policy volatile-lru.');
  } else if (policy === 'noeviction') {
    points.push('Under noeviction it stops caching when it is full: use maxmemory-policy volatile-lru.');
  } else if (holdsJobs && policy?.startsWith('allkeys')) {
    points.push(`Under ${policy} it can evict refresh jobs: use volatile-lru, or give them a server in queue.redis.`);
  }
  if (field('aof_enabled') === '1' || Object.values(save as object).some((value) => /^\d/.test(String(value)))) {
    points.push(
      'Persistence costs it latency, and entries from before a restart are never used: turn it off if it only caches.',
    );
  }
  return points.length === 0 ? undefined : `Advice for this Redis: ${points.join(' ')}`;
}
