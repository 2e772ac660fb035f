import { ENVELOPE_FORMAT } from '../codec/envelope.js';

// What every script shares. A shard keeps, under one prefix:
//
//   meta                "epoch seq replid". `seq` counts invalidations. A new epoch disowns all that came before it
//   log                 the tags that were invalidated lately, by seq. The member '' holds the seq that it goes back to
//   <key>               an envelope
//   <key>:lease         "token deadline epoch seq waited"
//   <epoch>:<tag>       a marker: the seq since which the tag has stood. Invalidating the tag deletes it
//   open                on a Cluster, the invalidations that have not yet reached every shard
//   workers             present while a worker is alive
//
// Each of them expires, and the loss of any makes entries or leases fall, never stand.
// When Redis is full it refuses a script's first write if that could take memory, and none after it.

/** The shard's cache is dropped when no pod has been connected for this long. */
export const META_TTL_MS = 24 * 3_600_000;

/** KEYS[1] is `meta`. ARGV[1] and ARGV[2] are the epoch and seq that the caller has heard of. */
export const PRELUDE = `
local metaKey = KEYS[1]
local prefix = string.sub(metaKey, 1, -5)
local clustered = string.byte(prefix, -2) == 125
local logKey = prefix .. 'log'
local knownEpoch, knownSeq = ARGV[1], tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local epoch, seq, replid

local function saveMeta()
  redis.call('SET', metaKey, epoch .. ' ' .. seq .. ' ' .. replid, 'PX', ${META_TTL_MS})
end

local function renewEpoch()
  local digest = redis.sha1hex(metaKey .. time[1] .. time[2] .. replid .. (epoch or ''))
  epoch, seq = tostring(1e12 + tonumber(string.sub(digest, 1, 11), 16) % 9e12), 0
  redis.call('UNLINK', logKey)
  saveMeta()
end

-- A restart or failover changes the replication id, and may have lost invalidations.
local function begin(meta, verify)
  epoch, seq, replid = string.match(meta or '', '^(%d+) (%d+) (%x+)$')
  seq = tonumber(seq)
  local actual = replid
  if verify or clustered or not epoch then
    local info = redis.pcall('INFO', 'replication')
    if type(info) == 'table' then error({ err = 'ERR the cache needs INFO, to notice restarts. ' .. info.err }) end
    actual = string.match(info, 'master_replid:(%x+)') or '0'
  end
  if actual ~= replid or (epoch == knownEpoch and seq < knownSeq) then
    replid = actual
    renewEpoch()
  end
end

local function logReaches(since)
  local floor = redis.call('ZSCORE', logKey, '')
  return floor and tonumber(floor) <= since
end

-- Whether one of the comma-separated tags may have been invalidated after the given seq.
local function touched(tags, since)
  if since == seq then return false end
  if not logReaches(since) then return true end
  for tag in string.gmatch(tags, '[^,]+') do
    if tonumber(redis.call('ZSCORE', logKey, tag) or 0) > since then return true end
  end
  return false
end

-- Every reply begins with what the caller has missed: nothing, some tags, or (as the replication id) too much to tell.
local function header()
  local missed = 0
  if epoch ~= knownEpoch or (seq ~= knownSeq and not logReaches(knownSeq)) then
    missed = replid
  elseif seq ~= knownSeq then
    missed = redis.call('ZRANGEBYSCORE', logKey, '(' .. knownSeq, '+inf')
  end
  return { tonumber(epoch), seq, now, missed }
end
`;

/** Defines `putter`. The function that it makes stores entries with these times, and gives false when Redis is full. */
export const PUTTER = `
local function putter(ttl, servable, grace)
  local expiresAt = now + ttl
  local head = string.format('${ENVELOPE_FORMAT} %s %d ', epoch, expiresAt + servable)
  local stamps = string.format(' %d %d ', seq, expiresAt)
  local keptUntil = string.format('%d', expiresAt + grace)
  return function(key, tags, tail)
    if redis.pcall('SET', key, head .. tags .. stamps .. tail, 'PXAT', keptUntil).err then return false end
    if tags == '-' then return true end
    for tag in string.gmatch(tags, '[^,]+') do
      local marker = prefix .. epoch .. ':' .. tag
      if not redis.call('SET', marker, seq, 'NX', 'PXAT', keptUntil) then
        redis.call('PEXPIREAT', marker, keptUntil, 'GT')
      end
    end
    return true
  end
end
`;

/** How long a lease's record outlives its deadline, so that a holder whom nobody replaced can still commit. */
export const LEASE_RECORD_MS = 10 * 60_000;
