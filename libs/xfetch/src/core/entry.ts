import type { Content } from '../codec/envelope.js';
import type { Held } from '../codec/value-codec.js';
import type { Address, Index, Source } from './call.js';
import type { Timing } from './refresh-rule.js';

/** Shared by the L1 entries that carry one tag, so that invalidating them all is one write. */
export interface TagCell {
  readonly tag: string;
  valid: boolean;
  entries: number;
}

/** The heap that an entry takes besides its key, tags and value: this object, its boxed numbers and two map slots. */
const ENTRY_BYTES = 480;
const TAG_BYTES = 140;
/** An index has up to one map for each part of a slot. */
const SLOT_PART_BYTES = 160;

function weighSlot(slot: unknown): number {
  if (Array.isArray(slot)) return slot.reduce((bytes: number, part) => bytes + SLOT_PART_BYTES + weighText(part), 0);
  return weighText(slot);
}

function weighText(part: unknown): number {
  return typeof part === 'string' ? 2 * part.length : 0;
}

/** One version of a value on this pod. All times are on the local monotonic clock. */
export class Entry implements Address, Timing {
  /** Before this time a read needs no thought: the entry is fresh, decoded, and no draw could fire. */
  quietUntil = -Infinity;
  /** The generation of L1 in which its tags were last seen to be valid. */
  checkedIn = -1;
  reads = 0;
  copies: Held | undefined = undefined;
  frozen: Held | undefined = undefined;
  /** The answer to every `readonly` hit, when they can all share one. */
  frozenPromise: Promise<unknown> | undefined = undefined;

  readonly source: Source;
  readonly index: Index;
  readonly slot: unknown;
  readonly key: string;
  readonly identity: string;
  readonly tags: readonly string[];
  readonly ttlMs: number;
  readonly graceMs: number;
  readonly computeMs: number;
  readonly waitMs: number;

  // Kept by L1 and its eviction policy.
  cells: readonly TagCell[] | undefined = undefined;
  bytes = 0;
  readsSpent = 0;
  inMain = false;
  older: Entry | undefined = undefined;
  newer: Entry | undefined = undefined;

  /** Whether its refresh has been counted among those to come. */
  inCrowd = false;
  /** Since when `reads` has counted. */
  countingFrom: number;
  /** Most entries are never read again, so the value stays encoded until one is. */
  private payload: string | undefined;

  constructor(
    address: Address,
    content: Content,
    readonly version: number,
    readonly expiresAt: number,
    /** The last time at which it is known not to have been invalidated. */
    readonly confirmedAt: number,
  ) {
    this.source = address.source;
    this.index = address.index;
    this.slot = address.slot;
    this.key = address.key;
    this.identity = address.identity;
    this.tags = content.tags;
    this.ttlMs = content.ttlMs;
    this.graceMs = content.graceMs;
    this.computeMs = content.computeMs;
    this.waitMs = content.waitMs;
    this.payload = content.payload;
    this.countingFrom = confirmedAt;
  }

  /** The value for one caller. Throws a `CodecError` if this pod cannot rebuild it. */
  take(readonly: boolean): unknown {
    return ((readonly ? this.frozen : this.copies) ?? this.hold(readonly)).take();
  }

  /** As `take`, but cheaper for an entry that may never be read again. */
  takeOnce(readonly: boolean): unknown {
    return readonly || this.payload === undefined ? this.take(readonly) : this.source.codec.decode(this.payload);
  }

  /** This pod's mean time between reads. */
  readGapMs(now: number): number {
    return this.reads === 0 ? Infinity : (now - this.countingFrom) / this.reads;
  }

  weigh(): number {
    let bytes = ENTRY_BYTES + 2 * (this.key.length + (this.payload?.length ?? 0));
    bytes += weighSlot(this.slot);
    for (const tag of this.tags) bytes += TAG_BYTES + tag.length;
    return bytes + (this.copies?.bytes ?? 0) + (this.frozen?.bytes ?? 0);
  }

  private hold(readonly: boolean): Held {
    const { codec } = this.source;
    const other = readonly ? this.copies : this.frozen;
    const held = codec.hold(this.payload ?? codec.encode(other?.take()), readonly);
    this.payload = undefined;
    if (!readonly) return (this.copies = held);
    if (held.shared) this.frozenPromise = Promise.resolve(held.take());
    return (this.frozen = held);
  }
}
