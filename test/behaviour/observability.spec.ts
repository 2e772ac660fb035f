import { SpanKind, SpanStatusCode } from '@opentelemetry/api';
import { MeterProvider, MetricReader } from '@opentelemetry/sdk-metrics';
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node';
import type { CacheEvents, XFetchCacheService } from 'nestjs-xfetch';
import { openTelemetry } from 'nestjs-xfetch/otel';
import { startRedis } from '../../scripts/servers/index.js';
import { until } from '../support/waiting.js';
import { counting, pauseNext, REFRESHED_ON_NEXT_READ, useFleet } from './fleet.js';

const fleet = useFleet();
const name = 'Subject.read';
/** The first value is refreshed by the read after it, and the second lasts. */
const REFRESHED_ONCE = { ...REFRESHED_ON_NEXT_READ, ttl: (value: unknown) => (value === 1 ? 1 : '1m') };

function record<Name extends keyof CacheEvents>(cache: XFetchCacheService, event: Name) {
  const seen: CacheEvents[Name][] = [];
  cache.on(event, (one) => seen.push(one));
  return seen;
}

describe('stats and events', () => {
  test('count each read and load once, by name and pod, in a snapshot', async () => {
    const { a, b, load } = await fleet.deploy({});
    const [loads, failures, before] = [record(a.cache, 'load'), record(a.cache, 'failure'), a.cache.stats()];
    await Promise.all([a.read(), a.read(), a.read()]);
    for (const pod of [a, a, b, b]) await pod.read();
    const error = new Error('The origin is down');
    load.mockImplementationOnce(() => Promise.reject(error));
    await a.read('fails').catch(() => {});

    expect(a.cache.stats()[name]).toMatchObject({ misses: 2, joined: 2, l1Hits: 2, l2Hits: 0, errors: 1 });
    expect(b.cache.stats()[name]).toMatchObject({ misses: 0, joined: 0, l1Hits: 1, l2Hits: 1, errors: 0 });
    expect(new Set([before[name], a.cache.stats().XFetchCacheService].flatMap(Object.values))).toEqual(new Set([0]));
    expect(loads).toEqual([{ name, cause: 'miss', computeMs: a.count('computeMs'), queueWaitMs: 0 }]);
    expect(failures).toEqual([{ name, cause: 'miss', error }]);
  });

  test('show a refresh on the worker, and the stale serve on the reader', async () => {
    const { a, worker } = await fleet.deploy(REFRESHED_ONCE, counting(), { worker: true });
    const [loads, stale] = [record(worker.cache, 'load'), record(a.cache, 'stale')];
    await a.read();
    await a.expiry();
    await a.read();
    await until(() => loads.length);
    const { computeMs, queueWaitMs, workerRefreshes } = worker.cache.stats()[name];
    expect(loads).toEqual([{ name, cause: 'worker', computeMs, queueWaitMs }]);
    expect([workerRefreshes, a.count('workerRefreshes'), a.count('staleServes')]).toEqual([1, 0, 1]);
    expect(stale).toEqual([{ name, reason: 'revalidating' }]);
  });

  test('show a takeover, and a refresh that ends after expiry', async () => {
    const { a, load } = await fleet.deploy({ ttl: '2s', beta: 100 });
    const late = record(a.cache, 'late');
    await a.read();
    const refresh = pauseNext(load);
    await until(async () => (await a.read()) && (await a.inspect()).job);
    await refresh.begun;
    await a.expiry();
    refresh.finish(2);
    await until(() => late.length);
    expect(late).toEqual([{ name }]);
    expect(a.cache.stats()[name]).toMatchObject({ takeovers: 1, lateRefreshes: 1, misses: 1 });
  });

  test('a listener that throws fails no call, and one that is removed hears no more', async () => {
    const { a, b } = await fleet.deploy({});
    const listener = counting().mockImplementation(() => {
      throw new RangeError('hunter2');
    });
    const remove = a.cache.on('load', listener);
    expect(await a.read(1)).toBe(1);
    remove();
    await a.read(2);
    expect(listener).toHaveBeenCalledTimes(1);
    expect(b.logs).toContainEqual({ level: 'error', message: "A 'load' listener threw RangeError" });
  });

  test('a listener for an unknown event is refused', async () => {
    const { cache } = await fleet.start({ redis: false });
    expect(() => cache.on('hit' as any, () => {})).toThrow(
      /^XFetchCacheService.on: name must be one of load, .*'hit'$/,
    );
    expect(() => cache.on('load', undefined as any)).toThrow('listener must be a function');
  });
});

describe('health', () => {
  test('follows the workers and Redis', async () => {
    const server = await startRedis();
    try {
      const { cache, close } = await fleet.start({ redis: server.url });
      const states = record(cache, 'redis');
      const up = { status: 'up', redis: 'up', channel: 'up', workers: 'alive', heldInvalidations: 0 };
      expect(cache.health()).toEqual({ ...up, status: 'degraded', workers: 'none' });
      const worker = await fleet.start({ redis: server.url, worker: true });
      await until(() => cache.health().status === 'up');
      expect(cache.health()).toEqual(up);

      await server.kill();
      await until(() => cache.health().redis === 'down' && cache.health().channel === 'down');
      expect(await cache.invalidate('k')).toBe(false);
      expect(cache.health()).toMatchObject({ status: 'degraded', workers: 'unknown', heldInvalidations: 1 });

      await server.restart();
      await until(() => cache.health().status === 'up');
      expect([cache.health(), states]).toEqual([up, [{ state: 'down' }, { state: 'up' }]]);
      await Promise.all([close(), worker.close()]);
    } finally {
      await server.stop();
    }
  });

  test('is up with redis: false', async () => {
    const { cache } = await fleet.start({ redis: false });
    expect(cache.health()).toEqual({
      status: 'up',
      redis: 'off',
      channel: 'off',
      workers: 'off',
      heldInvalidations: 0,
    });
  });
});

describe('inspect', () => {
  test('shows the tier, times and tags, inherited ones too, and counts as no read', async () => {
    const { a, b } = await fleet.deploy({ tags: ['product:1'] });
    await a.cache.getOrCompute('page', () => a.read(), { ttl: '30s', tags: ['pages'], version: 2 });
    const stats = [a.cache.stats(), b.cache.stats()];
    for (const [pod, tier] of [
      [a, 'l1'],
      [b, 'l2'],
      [b, 'l2'],
    ] as const) {
      const seen = await pod.cache.inspect('page', { version: 2 });
      expect(seen).toMatchObject({ tier, tags: ['pages', 'product:1'], expiresInMs: 30_000 - seen.ageMs! });
      expect(seen.deltaMs).toBeGreaterThan(0);
      expect(await pod.inspect()).toMatchObject({ tier, tags: ['product:1'], lease: undefined, job: undefined });
    }
    expect(await a.cache.inspect('page')).toEqual({ key: 'k/page', tier: 'none' });
    expect([a.cache.stats(), b.cache.stats()]).toEqual(stats);
  });

  test("shows another pod's lease and job while they last", async () => {
    const { a, b, load } = await fleet.deploy(REFRESHED_ONCE, counting(), { worker: true });
    await a.read();
    await a.expiry();
    const refresh = pauseNext(load);
    await a.read();
    await refresh.begun;
    const seen = await b.inspect();
    expect(seen).toMatchObject({ tier: 'l2', job: 'active', lease: { expiresInMs: expect.any(Number) } });
    expect(seen.expiresInMs).toBeLessThan(0);
    refresh.finish(2);
    await until(async () => !(await b.inspect()).job);
    expect((await b.inspect()).lease).toBeUndefined();
  });
});

describe('OpenTelemetry', () => {
  const exporter = new InMemorySpanExporter();
  const tracerProvider = new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] });
  beforeAll(() => tracerProvider.register());
  beforeEach(() => exporter.reset());
  const request = <T>(label: string, work: () => Promise<T>) =>
    tracerProvider.getTracer('test').startActiveSpan(label, (span) => work().finally(() => span.end()));
  const spanNamed = (label: string) => until(() => exporter.getFinishedSpans().find((span) => span.name === label));

  test("a miss is a child of its read, a worker's span links to its read, and neither holds data", async () => {
    const { a, load } = await fleet.deploy(REFRESHED_ONCE, counting(), { worker: true, telemetry: openTelemetry() });
    await request('first', () => a.read('hunter2'));
    await a.expiry('hunter2');
    load.mockImplementationOnce(() => request('query', () => Promise.reject(new RangeError('hunter2'))));
    await request('second', () => a.read('hunter2'));

    const labels = ['first', `load ${name}`, 'second', `refresh ${name}`, 'query'];
    const [first, miss, second, refresh, query] = await Promise.all(labels.map(spanNamed));
    expect(miss.parentSpanContext).toEqual(first.spanContext());
    expect(miss.attributes).toEqual({ 'xfetch.name': name, 'xfetch.cause': 'miss' });
    expect(refresh.attributes).toEqual({ 'xfetch.name': name, 'xfetch.cause': 'worker' });
    expect([refresh.kind, refresh.parentSpanContext, refresh.events]).toEqual([SpanKind.CONSUMER, undefined, []]);
    expect(refresh.links.map(({ context }) => context)).toEqual([second.spanContext()]);
    expect(refresh.status).toEqual({ code: SpanStatusCode.ERROR, message: 'RangeError' });
    expect(query.parentSpanContext).toEqual(refresh.spanContext());
  });

  test('metrics follow the stats, and no label holds a key', async () => {
    class Reader extends MetricReader {
      async onForceFlush() {}
      async onShutdown() {}
    }
    const reader = new Reader();
    const telemetry = openTelemetry({ meterProvider: new MeterProvider({ readers: [reader] }) });
    const { cache, count } = await fleet.start({ telemetry });
    const load = counting();
    await until(async () => (await cache.getOrCompute('hunter2', load, REFRESHED_ONCE)) === 2);

    const { metrics } = (await reader.collect()).resourceMetrics.scopeMetrics[0];
    const points = metrics.flatMap(({ descriptor, dataPoints }) =>
      dataPoints.map(({ attributes, value }: any) => [
        [descriptor.name, ...Object.values(attributes)].join(' ').replace('XFetchCacheService', 'service'),
        value.count ?? value,
      ]),
    );
    expect(Object.fromEntries(points)).toEqual({
      'xfetch.hits service l1': count('l1Hits'),
      'xfetch.hits service l2': count('l2Hits'),
      'xfetch.misses service': 1,
      'xfetch.joined service': 0,
      'xfetch.refreshes service worker': 0,
      'xfetch.refreshes service local': 1,
      'xfetch.refreshes service takeover': 0,
      'xfetch.late_refreshes service': count('lateRefreshes'),
      'xfetch.stale_serves service': count('staleServes'),
      'xfetch.errors service': 0,
      'xfetch.degraded': 1,
      'xfetch.held_invalidations': 0,
      'xfetch.compute.duration service miss': 1,
      'xfetch.compute.duration service local': 1,
      'xfetch.queue.wait service local': 1,
    });
  });
});
