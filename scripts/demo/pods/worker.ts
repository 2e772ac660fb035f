import { app } from '../../../apps/worker/src/main.js';
import { attach } from './attach.js';

attach(app);
