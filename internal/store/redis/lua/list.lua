-- Replies with how many tasks match, and then with candidate positions in no order: the newest
-- few of each state. The states follow the named arguments.
local caller,
  id, -- any task id of the one conversation to list, or ''
  since, before, -- bounds on positions: a time, inclusive, and a whole position, exclusive
  limit = unpack(ARGV, 1, 5)

local key, lone_id, lone
if id ~= '' then
  key = conversation_key(caller, id)
  local _, conversation = load(key, id)
  if not conversation then
    return {0}
  elseif conversation.tasks == 1 then
    lone_id = call('HGET', key, 'o:0')
    local readable, task = pcall(load, key, lone_id)
    lone = readable and task
  end
end

local reply = {0}
for i = 6, #ARGV do
  local state = ARGV[i]
  if not lone then
    local index = key and conversation_index(key, state) or caller_index(caller, state)
    local count = call('ZLEXCOUNT', index, '[' .. since, '+')
    if count > 0 then
      reply[1] = reply[1] + count
      for _, found in ipairs(call('ZRANGE', index, '(' .. before, '[' .. since, 'BYLEX', 'REV', 'LIMIT', 0, limit)) do
        reply[#reply + 1] = found
      end
    end
  elseif lone.state == state and lone.at >= tonumber(since) then
    return {1, position(lone_id, lone)}
  end
end
return reply
