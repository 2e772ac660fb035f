import { Logger } from '@nestjs/common';

// Runs before each pod's own program: the pod keeps routine logs to itself, and does not outlive the demo.
Logger.overrideLogger(['warn', 'error', 'fatal']);
process.on('disconnect', () => process.exit(1));
if (!process.connected) process.exit(1);
