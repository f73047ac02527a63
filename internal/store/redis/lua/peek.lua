-- Replies with a refusal or a record, like read.lua, but refuses a log of more than so many bytes.
-- A task whose header is unreadable is not found, so that the rest of its list is served.
local caller, id, max_bytes = unpack(ARGV)

local key = conversation_key(caller, id)
local header = call('HGET', key, 't:' .. id)
local readable, found = pcall(record, key, id, header, 0, tonumber(max_bytes))
return readable and found or 'not-found'
