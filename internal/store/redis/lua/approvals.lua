-- Works on one tenant's approvals in a shard. Each action names its own arguments and reply.
local action, tenant = ARGV[1], ARGV[2]

-- The hash has an approval's head, call and ruling, and the sorted set the time until which it is kept.
local records, kept = shard .. 'a:' .. tenant, shard .. 'a:' .. tenant .. ':kept'
local SWEEP_BATCH, LIST_BATCH = 64, 512
local now = clock()

local function remove(id)
  call('HDEL', records, 'h:' .. id, 'c:' .. id, 'r:' .. id)
  call('ZREM', kept, id)
end

local function exists(id)
  return (tonumber(call('ZSCORE', kept, id)) or 0) > now
end

-- Both keys go with the last approval, even if nobody comes back for it.
local function keep(id, millis)
  call('ZADD', kept, now + millis, id)
  local longest = call('ZRANGE', kept, -1, -1, 'WITHSCORES')[2] - now
  call('PEXPIRE', kept, longest)
  call('PEXPIRE', records, longest)
end

local function sweep()
  for _, id in ipairs(call('ZRANGE', kept, '-inf', now, 'BYSCORE', 'LIMIT', 0, SWEEP_BATCH)) do
    remove(id)
  end
end

local function row(id, with_call)
  local found = call('HMGET', records, 'h:' .. id, 'r:' .. id)
  return {id, found[1] or '', found[2] or '', with_call and call('HGET', records, 'c:' .. id) or ''}
end

local actions = {}

function actions.put(id, head, tool_call, millis, most, within_share, caller, task_id, unstored)
  if exists(id) then
    return 0
  elseif unstored == '0' and call('HEXISTS', conversation_key(caller, task_id), 't:' .. task_id) == 0 then
    return 'fenced'
  elseif not has_room(within_share) then
    return 'full'
  end
  sweep()
  if call('ZCARD', kept) >= tonumber(most) then
    return 'full'
  end
  remove(id)
  call('HSET', records, 'h:' .. id, head, 'c:' .. id, tool_call)
  keep(id, millis)
  return 0
end

-- Replies with the id, head, ruling and call.
function actions.get(id)
  return exists(id) and row(id, true) or 'not-found'
end

-- Replies with the next cursor, and then a row without its call for each of some approvals. Those that have lapsed
-- are removed, so that an erasure leaves none behind.
function actions.list(cursor)
  local next_cursor, found = unpack(call('ZSCAN', kept, cursor, 'COUNT', LIST_BATCH))
  local reply = {next_cursor}
  for i = 1, #found, 2 do
    if tonumber(found[i + 1]) > now then
      reply[#reply + 1] = row(found[i])
    else
      remove(found[i])
    end
  end
  return reply
end

function actions.decide(id, ruling, caller, task_id, unstored)
  local earlier = call('HGET', records, 'r:' .. id)
  if earlier == ruling then
    return 0
  elseif earlier or not exists(id) then
    return 'not-found'
  end
  if unstored == '0' then
    local key = conversation_key(caller, task_id)
    local task = load(key, task_id)
    if not task or task.finished or task.cancel then
      return 'not-found'
    end
    tell(caller, key, task_id, task)
  end
  call('HSET', records, 'r:' .. id, ruling)
  call('HDEL', records, 'c:' .. id)
  return 0
end

-- Replies with a row that has the ruling.
function actions.ruling(id, millis)
  if not exists(id) then
    return 'not-found'
  end
  keep(id, millis)
  return {call('HGET', records, 'r:' .. id) or ''}
end

function actions.remove(id)
  remove(id)
  return 0
end

return actions[action](unpack(ARGV, 3))
