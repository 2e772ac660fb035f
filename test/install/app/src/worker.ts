import { startPod, stopPod } from './pod.js';

void startPod({ worker: { concurrency: 2 } }).then((app) => {
  process.once('disconnect', () => void stopPod(app));
  process.send?.('ready');
});
