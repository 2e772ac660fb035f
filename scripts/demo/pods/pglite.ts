import { PGlite } from '@electric-sql/pglite';
import { PGLiteSocketServer } from '@electric-sql/pglite-socket';
import { tellParent } from './messages.js';

// A process of its own, because a query blocks the event loop that it runs on.
const db = await PGlite.create();
await new PGLiteSocketServer({ db, host: '127.0.0.1', port: Number(process.env.PORT), maxConnections: 100 }).start();
tellParent({ type: 'ready' });
