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

-- The reply for one task: id, header, whether the log is whole, a place for its steps, and the chunks
-- after a seq. The limit is optional.
local function record(key, id, header, after, max_bytes)
  local task = decode(header)
  if max_bytes and (task.bytes or 0) > max_bytes then
    return 'too-large'
  end
  local whole = after < task.base or after > task.seq
  local reply = {id, header, whole and 1 or 0, ''}
  for seq = whole and task.base or after + 1, task.seq do
    reply[#reply + 1] = call('HGET', key, chunk_field(id, seq)) or nil
  end
  return reply
end

-- The reply for one task with its whole log and its steps.
local function record_with_steps(key, id, header)
  local task, reply, steps = decode(header), {id, header, 1, ''}, {}
  for seq = task.base, task.seq do
    local found = call('HMGET', key, chunk_field(id, seq), steps_field(id, seq))
    reply[#reply + 1], steps[#steps + 1] = found[1] or nil, found[2] or nil
  end
  reply[4] = table.concat(steps)
  return reply
end

-- A wake only saves a poll, so a refused one must not stop a script halfway.
local function wake(replica, id, conversation)
  if replica then
    redis.pcall('PUBLISH', string.match(shard, '^[^{]*') .. 'wake:' .. replica, id .. conversation.caller)
  end
end
