import { Invalidator } from './invalidator.js';
import { Pod, type PodSettings } from './pod.js';
import { Reader } from './reader.js';
import { Refresher } from './refresher.js';

/** The parts of one cache, joined to each other and to its store. */
export class Cache {
  readonly pod: Pod;
  readonly refresher: Refresher;
  readonly invalidator: Invalidator;
  readonly reader: Reader;

  constructor(settings: PodSettings) {
    const pod = (this.pod = new Pod(settings));
    this.refresher = new Refresher(pod);
    this.invalidator = new Invalidator(pod);
    this.reader = new Reader(pod, this.refresher, this.invalidator);

    settings.store.listen({
      invalidated: (invalidation) => pod.invalidateLocally(invalidation),
      synced: (asOf) => pod.ledger.synced(asOf),
      interrupted: () => pod.leases.wakeAll(),
      settled: (key, settlement) => {
        pod.leases.wake(key, settlement);
        this.refresher.settled(key, settlement);
      },
    });
  }
}
