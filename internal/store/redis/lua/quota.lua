-- One account's quota. The prefix is the account's own, and KEYS[2] holds its slots by when they lapse.
-- Replies with the limit in the way (0 for none) and its wait in seconds, or for 'usage' with the counts.
local action, lease_ttl = ARGV[1], tonumber(ARGV[2])
local slots, tickets, meter, ended = due, shard .. 'tickets', shard .. 'meter', shard .. 'ended'
local WINDOW = 61 -- the second in progress comes on top of a whole minute
local now_ms = clock()
local now = math.floor(now_ms / 1000)

for _, lapsed in ipairs(call('ZRANGE', slots, '-inf', now_ms, 'BYSCORE')) do
  call('ZREM', slots, lapsed)
  call('HDEL', tickets, lapsed)
end

local function keep(slot)
  call('ZADD', slots, now_ms + lease_ttl, slot)
end

local function prolong()
  call('PEXPIRE', slots, lease_ttl)
  call('PEXPIRE', tickets, lease_ttl)
end

local function free(slot)
  call('ZREM', slots, slot)
  call('HDEL', tickets, slot)
end

-- The meter holds the turns of each second from 'oldest' on, and their sum.
local function recent_turns()
  local stored = call('HMGET', meter, 'turns', 'oldest')
  local turns, oldest = tonumber(stored[1]) or 0, tonumber(stored[2]) or now
  local first = oldest
  while turns > 0 and oldest <= now do
    local count = tonumber(call('HGET', meter, oldest)) or 0
    if count > 0 and oldest > now - WINDOW then
      break
    end
    call('HDEL', meter, oldest)
    turns, oldest = turns - count, oldest + 1
  end
  if turns == 0 then
    call('DEL', meter)
    return 0, now
  elseif oldest ~= first then
    call('HSET', meter, 'turns', turns, 'oldest', oldest)
  end
  return turns, oldest
end

local actions = {}

function actions.reserve(slot, nonce, per_minute, concurrent)
  per_minute, concurrent = tonumber(per_minute), tonumber(concurrent)
  if call('ZSCORE', slots, slot) then
    local ticket = call('HGET', tickets, slot)
    if ticket then -- a slot that was taken back after lapsing has none, and is never refunded
      ticket = decode(ticket)
      ticket.nonces[nonce] = true
      call('HSET', tickets, slot, encode(ticket))
    end
    return {0, 0}
  end
  local turns, oldest = recent_turns()
  if per_minute > 0 and turns >= per_minute then
    return {1, oldest + WINDOW - now}
  elseif concurrent > 0 and call('ZCARD', slots) >= concurrent then
    return {2, 0}
  end
  local second = math.max(now, oldest)
  keep(slot)
  call('ZREM', ended, slot)
  call('HSET', tickets, slot, encode({second = second, nonces = {[nonce] = true}}))
  prolong()
  call('HINCRBY', meter, second, 1)
  call('HSET', meter, 'turns', turns + 1, 'oldest', oldest)
  call('PEXPIRE', meter, WINDOW * 1000)
  return {0, 0}
end

function actions.refund(slot, nonce)
  local ticket = call('HGET', tickets, slot)
  ticket = ticket and decode(ticket)
  if not ticket or not ticket.nonces[nonce] then
    return {}
  end
  ticket.nonces[nonce] = nil
  if next(ticket.nonces) then
    call('HSET', tickets, slot, encode(ticket))
    return {}
  end
  free(slot)
  if (tonumber(call('HGET', meter, ticket.second)) or 0) > 0 then
    call('HINCRBY', meter, ticket.second, -1)
    call('HINCRBY', meter, 'turns', -1)
  end
  return {}
end

function actions.hold(...)
  local held, lapses = {}, tostring(now_ms + lease_ttl)
  for _, slot in ipairs({...}) do
    if not call('ZSCORE', ended, slot) then -- its turn ended after the replica listed it
      held[#held + 1], held[#held + 2] = lapses, slot
    end
  end
  if #held > 0 then
    call('ZADD', slots, unpack(held))
  end
  prolong()
  return {}
end

function actions.free_slot(slot)
  free(slot)
  call('ZREMRANGEBYSCORE', ended, '-inf', now_ms)
  call('ZADD', ended, now_ms + lease_ttl, slot)
  call('PEXPIRE', ended, lease_ttl)
  return {}
end

function actions.usage()
  return {(recent_turns()), call('ZCARD', slots)}
end

return actions[action](unpack(ARGV, 3))
