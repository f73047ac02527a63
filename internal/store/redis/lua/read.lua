-- Replies with a refusal, or with a task.
local caller, id, limit, with_steps = unpack(ARGV)

local key = conversation_key(caller, id)
local header = call('HGET', key, 't:' .. id)
return header and whole_task(key, id, header, limit, with_steps == '1') or 'not-found'
