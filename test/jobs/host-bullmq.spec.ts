import { BullModule, BullRegistrar, getQueueToken, Processor, WorkerHost } from '@nestjs/bullmq';
import { Injectable } from '@nestjs/common';
import type { Job, Queue } from 'bullmq';
import { Redis } from 'ioredis';
import { XFETCH_QUEUE, XFetchCached } from 'nestjs-xfetch';
import { closeApps, startApp } from '../support/app.js';
import { until } from '../support/waiting.js';
import { inScene } from './scene.js';

@Injectable()
class Prices {
  loads = 0;

  @XFetchCached({ ttl: '2s', beta: 1000 })
  async current() {
    return ++this.loads;
  }
}

@Processor('mail')
class Mailer extends WorkerHost {
  readonly sent: string[] = [];

  isRegistered() {
    try {
      return this.worker !== undefined;
    } catch {
      return false;
    }
  }

  async process(job: Job) {
    this.sent.push(job.name);
  }
}

describe.each([false, true])("beside the host's own BullMQ, with manualRegistration %s", (manualRegistration) => {
  test(
    'each side keeps its server, prefix, job options and workers',
    inScene(async (scene) => {
      const own = await scene.server();
      const connection = new Redis(own.url, { maxRetriesPerRequest: null });
      scene.atEnd(() => connection.disconnect());
      scene.atEnd(closeApps);
      const hostModule = BullModule.forRoot({
        connection,
        prefix: 'host',
        defaultJobOptions: { delay: 3_600_000, attempts: 7, removeOnComplete: false },
        extraOptions: { manualRegistration },
      });
      const app = await startApp(
        { redis: scene.redis.url, namespace: 'shop' },
        { imports: [hostModule, BullModule.registerQueue({ name: 'mail' })], providers: [Prices, Mailer] },
      );
      await until(async () => (await app.get(Prices).current()) && app.count('workerRefreshes') >= 2);
      expect(app.get<Queue>(getQueueToken(XFETCH_QUEUE)).qualifiedName).toBe('xf:{shop}:xfetch-refresh');

      const mailer = app.get(Mailer);
      expect(mailer.isRegistered()).toBe(!manualRegistration);
      if (manualRegistration) app.get(BullRegistrar).register();
      const mail = app.get<Queue>(getQueueToken('mail'));
      const job = await mail.add('welcome', {});
      expect(job.opts).toMatchObject({ delay: 3_600_000, attempts: 7, removeOnComplete: false });
      await job.promote();
      await until(async () => (await mail.getCompletedCount()) === 1);
      expect(mailer.sent).toEqual(['welcome']);

      expect((await own.client.keys('*')).filter((key) => !key.startsWith('host:mail:'))).toEqual([]);
      expect((await scene.redis.client.keys('*')).filter((key) => !key.startsWith('xf:'))).toEqual([]);
    }),
  );
});

test(
  "the host's BullMQ telemetry, whose spans would hold cache keys, is not applied to the refresh queue",
  inScene(async (scene) => {
    scene.atEnd(closeApps);
    const telemetry: any = { tracer: {}, contextManager: {} };
    const imports = [BullModule.forRoot({ connection: { port: scene.redis.port }, telemetry })];
    const app = await startApp({ redis: scene.redis.url }, { imports });
    expect(app.get<Queue>(getQueueToken(XFETCH_QUEUE)).opts.telemetry).toBeUndefined();
  }),
);
