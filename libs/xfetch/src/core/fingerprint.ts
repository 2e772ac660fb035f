/** FNV-1a, cut to 30 bits so that V8 keeps it off the heap. It picks Cluster shards, so it must never change. */
export function fingerprint(key: string): number {
  let hash = 0x811c9dc5;
  for (let i = 0; i < key.length; i++) hash = Math.imul(hash ^ key.charCodeAt(i), 0x01000193);
  return (hash ^ (hash << 15)) >>> 2;
}
