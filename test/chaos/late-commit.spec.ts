import { setTimeout as sleep } from 'node:timers/promises';
import { Relay } from '../../scripts/chaos/relay.js';
import { inScene } from '../jobs/scene.js';
import { closeApps, startApp } from '../support/app.js';
import { until } from '../support/waiting.js';

test(
  'a commit that reaches Redis after its TTL has passed stores nothing',
  inScene(async (scene) => {
    const { client, port } = scene.redis;
    const relay = new Relay(port);
    scene.atEnd(() => relay.close());
    scene.atEnd(closeApps);
    const { cache } = await startApp({ redis: await relay.listen(), namespace: 'shop', worker: false });
    await until(() => cache.health().redis === 'up');

    const load = async () => {
      relay.stall('everything');
      return 'old';
    };
    const options = { ttl: '1s', staleIfError: '1m' };
    expect(await cache.getOrCompute('key', load, options)).toBe('old');
    await sleep(1100);
    expect(await client.keys('xf:shop:k/*')).toEqual(['xf:shop:k/key:lease']);

    relay.stall('nothing');
    await until(async () => (await client.keys('*:lease')).length === 0);
    expect(await client.keys('xf:shop:k/*')).toEqual([]);
  }),
);
