/** A value that cannot be stored, read back or made into a key. The message is safe to log: it holds no value. */
export class CodecError extends Error {
  override readonly name = 'CodecError';
}

export function malformed(): CodecError {
  return new CodecError('The stored value is malformed. Load it again to replace it.');
}
