import { LOG_LENGTH } from '../core/store.js';
import { CLAIM } from './claim-script.js';
import { META_TTL_MS, PRELUDE, PUTTER } from './lua.js';
import { WRITE } from './write-script.js';

const LOG_TTL_MS = 5 * 60_000;
const OPEN_MS = 5000;
const WORKER_TTL_MS = 3000;

/**
 * Takes the channel, the tags ('*' for all), the pass and its id; then, to store an entry too, the latest time at which
 * to do so, its key, tags, ttl, servable and grace times, and tail.
 */
const invalidate = `${PRELUDE}${PUTTER}
local channel, tags, pass, id = unpack(ARGV, 3, 6)
local storing = ARGV[7] and now <= tonumber(ARGV[7])
if storing then
  -- Writes nothing, but is refused when Redis is full.
  local probe = redis.pcall('SET', prefix .. 'probe', '', 'XX')
  storing = not (probe and probe.err)
end
begin(redis.call('GET', metaKey))

-- The first pass is not published. When nothing came between the two, the second's message covers both.
local opened = string.match(redis.call('HGET', prefix .. 'open', id) or '', ' (.*)')
local steps = opened == epoch .. ' ' .. (seq - 1) and 2 or 1
redis.call('HDEL', prefix .. 'open', id)
if pass == 'open' then
  redis.call('HSET', prefix .. 'open', id, string.format('%d %s %d', now + ${OPEN_MS}, epoch, seq))
  redis.call('PEXPIRE', prefix .. 'open', ${OPEN_MS})
end

if tags == '*' then
  renewEpoch()
else
  redis.call('ZADD', logKey, 'NX', seq, '')
  seq = seq + 1
  for tag in string.gmatch(tags, '[^,]+') do
    redis.call('ZADD', logKey, seq, tag)
    if pass ~= 'close' then redis.call('UNLINK', prefix .. tag, prefix .. epoch .. ':' .. tag) end
  end
  local excess = redis.call('ZCARD', logKey) - 1 - ${LOG_LENGTH}
  if excess > 0 then
    local floor = redis.call('ZRANGE', logKey, excess, excess, 'WITHSCORES')[2]
    redis.call('ZREMRANGEBYRANK', logKey, 1, excess)
    redis.call('ZADD', logKey, floor, '')
  end
  redis.call('PEXPIRE', logKey, ${LOG_TTL_MS})
  saveMeta()
end

if storing then putter(tonumber(ARGV[10]), tonumber(ARGV[11]), tonumber(ARGV[12]))(prefix .. ARGV[8], ARGV[9], ARGV[13]) end
if pass ~= 'open' then
  redis.pcall('PUBLISH', channel, string.format('invalidated %s %d %d ', epoch, steps, seq) .. tags)
end
return header()
`;

/** Takes '1' from a worker. Gives 1 if some worker is alive. It writes, so that a demoted master refuses it. */
const beat = `
if not redis.REDIS_VERSION_NUM then return redis.error_reply('ERR the cache needs Redis 7.0 or later') end
${PRELUDE}
begin(redis.call('GET', metaKey), true)
redis.call('PEXPIRE', metaKey, ${META_TTL_MS})
if ARGV[3] == '1' then redis.call('SET', prefix .. 'workers', '', 'PX', ${WORKER_TTL_MS}) end
local reply = header()
reply[5] = redis.call('EXISTS', prefix .. 'workers')
return reply
`;

/** Takes a key. Gives the time that its lease has left, or 0. */
const leaseOf = `${PRELUDE}
begin(redis.call('GET', metaKey))
local deadline, itsEpoch = string.match(redis.call('GET', prefix .. ARGV[3] .. ':lease') or '', '^%d+ (%d+) (%d+) ')
local reply = header()
reply[5] = itsEpoch == epoch and math.max(deadline - now, 0) or 0
return reply
`;

export const SCRIPTS = {
  xfetchClaim: CLAIM,
  xfetchWrite: WRITE,
  xfetchInvalidate: invalidate,
  xfetchBeat: beat,
  xfetchLeaseOf: leaseOf,
};

export type ScriptName = keyof typeof SCRIPTS;

/** `missed` is 0, the tags that the caller had not heard of, or the replication id when there is no telling. */
export type Reply = [epoch: number, seq: number, nowMs: number, missed: 0 | string[] | string, ...rest: unknown[]];
