-- Replies with a refusal, or with a task's record and its steps.
local caller, id = unpack(ARGV)

local key = conversation_key(caller, id)
local header = call('HGET', key, 't:' .. id)
return header and record_with_steps(key, id, header) or 'not-found'
