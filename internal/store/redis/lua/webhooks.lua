-- A task's webhooks are one field of its conversation, and expire with it. Those with work left are
-- also in the shard's hooks set, by when they are due. Replies with a refusal, or with hooks, each
-- as its task's name, its id and its state.
local schedule, DIGEST_LENGTH = shard .. 'hooks', 22

-- Returns a task's hooks by id and its name, or nothing if there is no such task.
local function load_hooks(caller, id)
  local found = call('HMGET', conversation_key(caller, id), 't:' .. id, 'c', 'w:' .. id)
  if found[1] then
    return found[3] and decode(found[3]) or {}, id .. decode(found[2]).caller
  end
end

local function save_hooks(caller, id, hooks)
  if next(hooks) then
    call('HSET', conversation_key(caller, id), 'w:' .. id, encode(hooks))
  else
    call('HDEL', conversation_key(caller, id), 'w:' .. id)
  end
end

-- Counts the most that a task's hooks ever took.
local function count_hooks(caller, id, hooks)
  local key, bytes = conversation_key(caller, id), #encode(hooks)
  for _ in pairs(hooks) do
    bytes = bytes + FIELD_BYTES
  end
  local task, conversation = load(key, id)
  if bytes <= (task.hooks or 0) then
    return
  end
  local entry = expiry_entry(caller, conversation, id, task)
  task.hooks = bytes
  recount(conversation, task)
  call('HSET', key, 't:' .. id, encode(task))
  if task.finished then
    call('ZADD', expiry, call('ZSCORE', expiry, entry) or clock(), expiry_entry(caller, conversation, id, task))
    call('ZREM', expiry, entry)
  end
end

-- Hooks that are due move to negative scores, where each tenant has a band of its own, in the order of the
-- second in which they fell due. A claim takes from one band after another, so no backlog delays another tenant.
local BAND, MAX_MOVED = 2 ^ 32, 4096

local function band_of(text)
  return -BAND * (1 + tonumber(string.sub(redis.sha1hex(text), 1, 5), 16))
end

local function task_of(member)
  return string.sub(member, 1, ID_LENGTH), string.sub(member, ID_LENGTH + 1, ID_LENGTH + DIGEST_LENGTH)
end

local function tenant_band(conversation_header)
  local length, names = string.match(decode(conversation_header).caller, '^(%d+):(.*)')
  return band_of(string.sub(names, 1, length))
end

local function move_to_bands(now)
  local found, bands = call('ZRANGE', schedule, 0, now, 'BYSCORE', 'LIMIT', 0, MAX_MOVED, 'WITHSCORES'), {}
  for i = 1, #found, 2 do
    local id, caller = task_of(found[i])
    local header = not bands[caller] and call('HGET', conversation_key(caller, id), 'c')
    if header then
      local readable, band = pcall(tenant_band, header)
      bands[caller] = readable and band or nil
    end
    call('ZADD', schedule, (bands[caller] or -BAND) + math.floor(found[i + 1] / 1000), found[i])
  end
end

-- Returns the first hook of the next band from a score on, going round, and where the band after that starts.
local function next_in_turn(from)
  for _, lowest in ipairs({from, '-inf'}) do
    local first = call('ZRANGE', schedule, lowest, '(0', 'BYSCORE', 'LIMIT', 0, 1, 'WITHSCORES')
    if first[1] then
      return first[1], (math.floor(first[2] / BAND) + 1) * BAND
    end
  end
end

if ARGV[1] == 'claim' then
  local token, limit, lease = unpack(ARGV, 2)
  local now, claimed, member, from = clock(), {}, nil, band_of(token) -- the token is random, so no band is always last
  move_to_bands(now)
  for _ = 1, tonumber(limit) do
    member, from = next_in_turn(from)
    if not member then
      break
    end
    local id, caller = task_of(member)
    local hook_id = string.sub(member, ID_LENGTH + DIGEST_LENGTH + 1)
    local readable, hooks, name = pcall(load_hooks, caller, id)
    local hook = readable and hooks and hooks[hook_id]
    if hook then
      hook.token, hook.released = token, nil
      save_hooks(caller, id, hooks)
      call('ZADD', schedule, now + lease, member)
      claimed[#claimed + 1] = {name, hook_id, hook.state}
    else
      call('ZREM', schedule, member)
    end
  end
  return claimed
end

local action, caller, id, hook_id, token, state,
  due_in, -- negative retires the hook
  option, -- for put, the most hooks that a task may have; for save, whether to release
  within_share = unpack(ARGV)
local hooks, name = load_hooks(caller, id)
if not hooks then
  return action == 'save' and 'fenced' or 'not-found'
end

local reply = {}
for other_id, hook in pairs(hooks) do
  reply[#reply + 1] = {name, other_id, hook.state}
  if action == 'wake' and hook.released then
    call('ZADD', schedule, 'XX', clock(), id .. caller .. other_id)
  end
end
if action == 'list' then
  return reply
elseif action == 'wake' then
  return {}
elseif action == 'put' and not hooks[hook_id] and #reply >= tonumber(option) then
  return 'too-many-hooks'
elseif action == 'put' and not has_room(within_share) then
  return 'full'
elseif action == 'save' and (not hooks[hook_id] or hooks[hook_id].token ~= token) then
  return 'fenced'
end

if action == 'delete' then
  hooks[hook_id] = nil
else
  local hook = hooks[hook_id] or {}
  hook.token, hook.state, hook.released = token, state, action == 'save' and option == '1' or nil
  hooks[hook_id] = hook
end
if action == 'put' then
  count_hooks(caller, id, hooks)
end
save_hooks(caller, id, hooks)
if action == 'delete' or tonumber(due_in) < 0 then
  call('ZREM', schedule, id .. caller .. hook_id)
else
  call('ZADD', schedule, clock() + due_in, id .. caller .. hook_id)
end
return {}
