import { LEASE_MS } from '../core/store.js';
import { LEASE_RECORD_MS, PRELUDE, PUTTER } from './lua.js';

/** A commit that arrives within this time keeps its whole TTL. */
const PROMPT_MS = 50;

/**
 * Ends or renews leases. Takes the channel, the time of sending, JSON of the steps, and the envelope tail of each
 * commit. Gives for each step 1 if it stored, 0 if it did not, and 2 if Redis is full.
 *
 * The steps are one flat list of key, token, identity ('' if it is the key), tags and terms. Numbers are slow to read
 * and write here, so terms that repeat those of the step before are sent as false.
 */
export const WRITE = `${PRELUDE}${PUTTER}
local channel, steps, leaseKeys, ended, tailAt, full = ARGV[3], cjson.decode(ARGV[5]), {}, {}, 5, false
for i = 1, #steps / 5 do leaseKeys[i] = prefix .. steps[5 * i - 4] .. ':lease' end
local leases = redis.call('MGET', metaKey, unpack(leaseKeys))
begin(leases[1])
local reply = header()
-- The sender may have given up on a commit and served the value from L1, so a delay comes out of its life.
local delay = now - ARGV[4]
if delay <= ${PROMPT_MS} then delay = 0 end

local asked, announce, itsEpoch, itsSeq, ttl, servable, grace, put
for i = 1, #leaseKeys do
  local key, token, identity, tags, terms = unpack(steps, 5 * i - 4, 5 * i)
  if terms then
    asked, announce, itsEpoch, itsSeq, ttl, servable, grace = unpack(terms)
    put = asked == 'commit' and ttl > delay and itsEpoch == reply[1] and putter(ttl - delay, servable, grace)
  end
  if asked == 'commit' then tailAt = tailAt + 1 end
  local action, held = asked, leases[i + 1]
  local holds = held and string.sub(held, 1, 13) == token
  reply[4 + i] = 0

  if action == 'renew' then
    if holds then
      redis.call('PEXPIRE', leaseKeys[i], ${LEASE_RECORD_MS})
      redis.call('SETRANGE', leaseKeys[i], 14, string.format('%d', now + ${LEASE_MS}))
    end
  elseif holds then
    if action == 'gone' then
      redis.call('UNLINK', prefix .. key)
    elseif action == 'commit' and (not put or (itsSeq ~= seq and touched((identity == '' and key or identity) .. ',' .. tags, itsSeq))) then
      action = 'retry'
    elseif action == 'commit' then
      full = full or not put(prefix .. key, tags, ARGV[tailAt])
      action, reply[4 + i] = full and 'unshared' or 'stored', full and 2 or 1
    end
    ended[#ended + 1] = leaseKeys[i]
    if announce or string.byte(held, -1) == 49 then redis.pcall('PUBLISH', channel, action .. ' ' .. key) end
  elseif not held then
    -- The record was evicted, and with it the knowledge of who waits.
    redis.pcall('PUBLISH', channel, 'retry ' .. key)
  end
end
if #ended > 0 then redis.call('DEL', unpack(ended)) end
return reply
`;
