import { CodecError } from '../codec/codec-error.js';
import type { Call, RefreshJob } from '../core/call.js';
import { renew } from '../core/renewal.js';
import { inCleanContext } from '../core/scope.js';
import type { CachedMethod } from './cached-method.js';
import type { Registry } from './registry.js';

const ANOTHER_KEY = 'it has another key here. Its version differs, or key reads state that context does not declare';

/** Repeats a job's call on this pod. A job that it cannot repeat exactly is left to the pod that asked for it. */
export async function runJob(registry: Registry, job: RefreshJob): Promise<void> {
  const { cache, contexts } = registry.engine;
  const skip = (topic: string, reason: string): void => {
    const message = `Skipped a refresh job for ${JSON.stringify(job.name.slice(0, 200))}: ${reason}`;
    cache.pod.events.notice('warn', `job ${topic}`, message);
  };

  const method = registry.methodNamed(job.name);
  if (!method || method.declaration.options.refresh === 'local') {
    return skip('unknown', 'this worker has no such method. Give API and worker pods the same providers');
  }
  const input = inputOf(method, job);
  if (!input) return skip(job.name, 'its arguments cannot be rebuilt here. List their classes in the types option');

  const [args, context] = input;
  const refresh = async (): Promise<void> => {
    const call = callOf(method, args);
    if (call?.key !== job.key) return skip(job.name, ANOTHER_KEY);
    await renew(cache.pod, call, { ...job, cause: 'worker' });
  };
  await inCleanContext(() => (method.settings.usesContext ? contexts.restore(context, refresh) : refresh()));
}

function callOf(method: CachedMethod, args: unknown[]): Call | undefined {
  try {
    return method.callOf(method.instance, args);
  } catch {
    // A `key` function that reads request state may well throw without it.
    return undefined;
  }
}

function inputOf({ source }: CachedMethod, job: RefreshJob): [args: unknown[], context: unknown] | undefined {
  try {
    const input = source.codec.decode(job.input);
    return Array.isArray(input) && Array.isArray(input[0]) ? [input[0], input[1]] : undefined;
  } catch (error) {
    if (error instanceof CodecError) return undefined;
    throw error;
  }
}
