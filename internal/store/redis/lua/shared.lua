-- The start of every script that works on a shard. docs/stored-format.md describes the keys.
--
-- KEYS[1]  the prefix of the shard's keys, which is itself never a key
-- KEYS[2]  the shard's due set
--
-- The other keys are built here and share the slot. While a cluster moves that slot it refuses
-- a command with two keys of which one is missing, so no script ever sees half a shard.
local call, decode, encode = redis.call, cjson.decode, cjson.encode
local shard, due = KEYS[1], KEYS[2]
local ID_LENGTH, TIME_DIGITS = 36, 13

-- A task id ends with its conversation.
local function conversation_key(caller, id)
  return shard .. 'c:' .. caller .. ':' .. string.sub(id, 20)
end

local function caller_index(caller, state)
  return shard .. 'i:' .. caller .. ':' .. state
end

local function conversation_index(key, state)
  return key .. ':' .. state
end

local function position(id, task)
  return string.format('%013d', task.at) .. id
end

local function chunk_field(id, seq)
  return 'l:' .. id .. ':' .. seq
end

local function steps_field(id, seq)
  return 's:' .. id .. ':' .. seq
end

local function clock()
  local time = call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

-- Returns a task's header, if there is one, and its conversation's.
local function load(key, id)
  local found = call('HMGET', key, 't:' .. id, 'c')
  return found[1] and decode(found[1]), found[2] and decode(found[2])
end

-- Whether a script may add data, which it asks before changing anything. At maxmemory Redis refuses only a
-- script's first write, and only one that could grow, so this makes such a write that changes nothing.
local function has_room(within_share)
  if within_share == '0' then
    return false
  end
  local reply = redis.pcall('SET', shard, '', 'XX')
  return not (type(reply) == 'table' and reply.err and string.find(reply.err, 'OOM', 1, true))
end

-- A wake only saves a poll, so a refused one must not stop a script halfway.
local function wake(replica, id, conversation)
  if replica then
    redis.pcall('PUBLISH', string.match(shard, '^[^{]*') .. 'wake:' .. replica, id .. conversation.caller)
  end
end
