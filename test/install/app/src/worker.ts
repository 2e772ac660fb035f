import { startPod } from './pod.js';

void startPod({ worker: { concurrency: 2 } }).then((app) => {
  process.once('disconnect', () => void app.close());
  process.send?.('ready');
});
