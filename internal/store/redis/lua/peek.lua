-- Replies like read.lua, but a task whose header is unreadable is not found, so that the rest of its list is served.
local caller, id, limit = unpack(ARGV)

local key = conversation_key(caller, id)
local readable, found = pcall(whole_task, key, id, call('HGET', key, 't:' .. id), limit)
return readable and found or 'not-found'
