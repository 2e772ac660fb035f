import { ENVELOPE_FORMAT } from '../codec/envelope.js';
import { ANY_VERSION, LEASE_MS } from '../core/store.js';
import { LEASE_RECORD_MS, PRELUDE } from './lua.js';

/**
 * Reads or leases. Takes the first token, JSON of the claims that are not plain (by position), and JSON of the keys. Gives the
 * seq that its leases are fenced from, then for each key a record, a code, or [code, retryMs, old record].
 */
export const CLAIM = `${PRELUDE}
local ABSENT, LEASED, BUSY, FULL = 0, 1, 2, 3
local keys = cjson.decode(ARGV[5])
local records = redis.call('MGET', metaKey, unpack(keys))
begin(records[1])
local specials = ARGV[4] ~= '' and cjson.decode(ARGV[4])
local head, nowText = '${ENVELOPE_FORMAT} ' .. epoch .. ' ', string.format('%d', now)
local reply, markers, leaseTail = header(), {}, nil
reply[5] = seq

local function stands(record)
  if not record or string.sub(record, 1, 16) ~= head then return false end
  if string.byte(record, 31) == 45 then return true end
  local tags, stamp = string.match(record, '^(%S+) (%d+) ', 31)
  if not tags then return false end
  stamp = tonumber(stamp)
  for tag in string.gmatch(tags, '[^,]+') do
    markers[tag] = markers[tag] or tonumber(redis.call('MGET', prefix .. epoch .. ':' .. tag)[1] or '') or math.huge
    if markers[tag] > stamp then return false end
  end
  return true
end

-- While an invalidation is on its way to other shards, a load could still read what it outdates.
local function horizon()
  local earliest = seq
  local open = redis.call('HGETALL', prefix .. 'open')
  for i = 1, #open, 2 do
    local deadline, itsEpoch, before = string.match(open[i + 1], '^(%d+) (%d+) (%d+)$')
    if tonumber(deadline) < now then redis.call('HDEL', prefix .. 'open', open[i])
    else earliest = math.min(earliest, itsEpoch == epoch and tonumber(before) or -1) end
  end
  return earliest
end

local function lease(key, token, waitingWith)
  if not leaseTail then
    leaseTail = string.format(' %d %s %d ', now + ${LEASE_MS}, epoch, seq)
    if clustered then reply[5] = horizon() end
  end
  local leaseKey, mine = key .. ':lease', token .. leaseTail
  local held = redis.pcall('SET', leaseKey, mine .. '0', 'NX', 'GET', 'PX', '${LEASE_RECORD_MS}')
  if not held then return LEASED end
  if type(held) == 'table' then
    if string.find(held.err, 'OOM') then return FULL end
    -- Overwrites a key of another type. Any other error comes again, and is raised.
    held = ''
  end
  local holder, deadline, itsEpoch, itsSeq, waited = string.match(held, '^(%d+) (%d+) (%d+) (%d+) (%d)$')
  if holder == token or itsEpoch ~= epoch or tonumber(deadline) <= now
    or (waitingWith and touched(waitingWith, tonumber(itsSeq))) then
    redis.call('SET', leaseKey, mine .. (waited or '0'), 'PX', '${LEASE_RECORD_MS}')
    return LEASED
  end
  if waitingWith and waited == '0' then redis.call('SETRANGE', leaseKey, #held - 1, '1') end
  return BUSY, math.min(deadline - now, ${LEASE_MS})
end

local PLAIN = { lease = 'always' }
for i = 1, #records - 1 do
  local claim = specials and specials[tostring(i - 1)] or PLAIN
  local record = stands(records[i + 1]) and records[i + 1]
  local usable = record and string.sub(record, 17, 29) > nowText
  if usable and claim.replacing then
    usable = claim.replacing ~= ${ANY_VERSION} and claim.replacing ~= tonumber(string.match(record, '^%S+ %d+ %d+ (%d+) ', 31) or '')
  end
  if usable then
    reply[5 + i] = record
  elseif claim.lease == 'never' or (claim.lease == 'if-present' and not record) then
    reply[5 + i] = ABSENT
  else
    local token = string.format('%d', ARGV[3] + i - 1)
    local code, retryMs = lease(keys[i], token, claim.waitingWith and table.concat(claim.waitingWith, ','))
    reply[5 + i] = (record or retryMs) and { code, retryMs or 0, record or nil } or code
  end
end
return reply
`;
