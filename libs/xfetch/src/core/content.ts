import { CodecError } from '../codec/codec-error.js';
import type { Call } from './call.js';
import type { Pod } from './pod.js';
import type { Write } from './store.js';

/** The most tags that an entry may carry, counting one for each cached call that it was built from. */
export const MOST_TAGS = 10_000;

/** A result as the store takes it. Without `storable` it can be copied for this pod's callers, but not kept. */
export interface Prepared {
  readonly write: Write;
  readonly storable: boolean;
}

/** The tags of a result: the call's own, those that the result gives, and those of the entries that the load read. */
export function tagsOf(call: Call, value: unknown, inherited: Iterable<string> | undefined): readonly string[] {
  if (!call.policy.hasLateTags && !inherited) {
    return call.key === call.identity ? call.tags : [call.identity, ...call.tags];
  }
  const tags = new Set([call.identity, ...call.tags, ...call.lateTagsOf(value), ...(inherited ?? [])]);
  tags.delete(call.key);
  return [...tags];
}

/** Encodes a result and holds it to the limits. Gives `undefined`, and says why, if it cannot even be copied. */
export function prepare(
  pod: Pod,
  call: Call,
  value: unknown,
  tags: readonly string[],
  computeMs: number,
  waitMs: number,
): Prepared | undefined {
  const ttlMs = Math.ceil(call.ttlOf(value));
  let payload: string;
  try {
    payload = call.source.codec.encode(value);
  } catch (error) {
    if (!(error instanceof CodecError)) throw error;
    if (ttlMs > 0) refuse(pod, call, error.message);
    return undefined;
  }

  const { maxValueBytes } = pod.settings;
  let storable = ttlMs > 0;
  if (storable && payload.length * 3 > maxValueBytes && Buffer.byteLength(payload) > maxValueBytes) {
    storable = refuse(pod, call, `it is larger than maxValueBytes (${maxValueBytes}). Cache less, or raise the limit`);
  } else if (storable && tags.length > MOST_TAGS) {
    storable = refuse(pod, call, `it has over ${MOST_TAGS} tags and cached parts. Build it from fewer`);
  }

  const servableMs = Math.ceil(call.policy.staleWhileRevalidateMs);
  const graceMs = Math.max(servableMs, Math.ceil(call.policy.staleIfErrorMs));
  return {
    write: { payload, tags, ttlMs, graceMs, servableMs, computeMs: Math.ceil(computeMs), waitMs: Math.ceil(waitMs) },
    storable,
  };
}

function refuse(pod: Pod, { source }: Call, reason: string): false {
  pod.events.notice('error', `uncached ${source.name}`, `A result of ${source.name} is not cached: ${reason}`);
  return false;
}
