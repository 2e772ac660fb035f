// An envelope is one line of fields, then the encoded value:
//
//   format epoch servableUntil tags stamp expiresAt version ttlMs graceMs computeMs waitMs \n payload
//
// The store's script writes the first six, as only it knows Redis's clock and the invalidation count (`stamp`). The
// first three have a fixed width, so the script accepts an untagged entry without parsing it.

export const ENVELOPE_FORMAT = 1;
export const NO_TAGS: readonly string[] = Object.freeze([]);

const TAGS_OFFSET = 30;
const SPACE = 32;
const NEWLINE = 10;
const ZERO = 48;

/** A value and what is known of it. All durations are whole milliseconds. */
export interface Content {
  readonly payload: string;
  /** Every tag that can invalidate it, inherited ones too. An identity that equals the key is left out. */
  readonly tags: readonly string[];
  readonly ttlMs: number;
  /** How long it is kept past its expiry. */
  readonly graceMs: number;
  readonly computeMs: number;
  /** How long its refresh waited in a queue. */
  readonly waitMs: number;
}

export interface Envelope extends Content {
  /** Unique to the write that stored it. */
  readonly version: number;
  /** Until expiry, by the store's clock. Negative once stale. */
  readonly remainingMs: number;
}

/** The fields that follow those of the script. */
export function envelopeTail(content: Content, version: number): string {
  return `${version} ${content.ttlMs} ${content.graceMs} ${content.computeMs} ${content.waitMs}\n${content.payload}`;
}

/** The numbers of the record that is being parsed, from `stamp` to `waitMs`. */
const numbers = new Float64Array(7);

/** Reads a record whose format and epoch the script has accepted. Gives `undefined` for a damaged one. */
export function parseEnvelope(record: string, storeNowMs: number): Envelope | undefined {
  const tagsEnd = record.indexOf(' ', TAGS_OFFSET);
  if (tagsEnd <= TAGS_OFFSET) return undefined;

  let at = tagsEnd + 1;
  for (let field = 0; field < numbers.length; field++) {
    let value = 0;
    let code = record.charCodeAt(at++);
    for (; code >= ZERO && code <= ZERO + 9; code = record.charCodeAt(at++)) value = value * 10 + code - ZERO;
    if (code !== (field === numbers.length - 1 ? NEWLINE : SPACE)) return undefined;
    numbers[field] = value;
  }

  return {
    payload: record.slice(at),
    tags: tagsEnd === TAGS_OFFSET + 1 ? NO_TAGS : detach(record.slice(TAGS_OFFSET, tagsEnd)).split(','),
    remainingMs: numbers[1] - storeNowMs,
    version: numbers[2],
    ttlMs: numbers[3],
    graceMs: numbers[4],
    computeMs: numbers[5],
    waitMs: numbers[6],
  };
}

/** V8 keeps the whole of a string alive for any slice of it. A copy lets the record go. */
function detach(ascii: string): string {
  return Buffer.from(ascii, 'latin1').toString('latin1');
}
