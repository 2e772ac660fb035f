import { hash } from 'node:crypto';

// Keys and tags are ASCII with no colon, comma, space or brace. That makes each a legal BullMQ job id, keeps it from
// choosing a Cluster slot, and lets envelopes and messages list them without quoting.
//
//   k/<key>                          a key of the service     \ an identity: the tag that reaches
//   m/<name>/<arguments>             a decorated call         / all of its variants
//   <identity>@<version>/<context>   one variant of either
//   t/<tag>                          a user's tag

const LONGEST_READABLE = 160;
const NEEDS_NO_ESCAPE = /^[\w.-]*$/;
const HAS_SURROGATE = /[\ud800-\udfff]/;

/** SHA-256 over UTF-16, in which a lone surrogate stays distinct. `#` never survives escaping, so it marks a hash. */
function digest(text: string): string {
  return `#${hash('sha256', Buffer.from(text, 'utf16le'), 'base64url')}`;
}

/** Injective, short of a SHA-256 collision. */
export function escapePart(text: string): string {
  if (text.length > LONGEST_READABLE) return digest(text);
  if (NEEDS_NO_ESCAPE.test(text)) return text;
  return HAS_SURROGATE.test(text) ? digest(text) : encodeURIComponent(text);
}

export function keyIdentity(key: string): string {
  return `k/${escapePart(key)}`;
}

/** With `secret`, the arguments cannot be read from the key. */
export function callIdentity(escapedName: string, argumentsText: string, secret: boolean): string {
  return `m/${escapedName}/${secret ? digest(argumentsText) : escapePart(argumentsText)}`;
}

export function variantKey(identity: string, version: string, contextText: string): string {
  if (version === '' && contextText === '') return identity;
  return `${identity}@${escapePart(version)}/${escapePart(contextText)}`;
}

export function userTag(tag: string): string {
  return `t/${escapePart(tag)}`;
}

/** The user's tags among `tags`, as they were written. One that was hashed shows as its hash. */
export function readableTags(tags: readonly string[]): string[] {
  return tags.filter((tag) => tag.startsWith('t/')).map((tag) => decodeURIComponent(tag.slice(2)));
}
