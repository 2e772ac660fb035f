import { Teardown } from './teardown.js';

/**
 * Runs a demo program and always cleans up after it. Ctrl-C aborts `signal`; the program then returns or throws.
 * A failure is printed as one message, with exit code 1.
 */
export async function run(program: (teardown: Teardown, signal: AbortSignal) => Promise<void>): Promise<void> {
  const teardown = new Teardown();
  const interrupt = new AbortController();
  // npm passes Ctrl-C on, so it arrives twice: a second signal must not cut the clean-up short.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => interrupt.abort());
  const fail = (error: Error): void => {
    console.error(error.message);
    process.exitCode = 1;
  };

  await program(teardown, interrupt.signal).catch((error: Error) => {
    if (interrupt.signal.aborted) process.exitCode = 130;
    else fail(error);
  });
  await teardown.run().catch(fail);
}
