-- Replies with a refusal or a record, like read.lua, but refuses a log of more than so many bytes.
local caller, id, max_bytes = unpack(ARGV)

local key = conversation_key(caller, id)
local header = call('HGET', key, 't:' .. id)
return header and record(key, id, header, 0, tonumber(max_bytes)) or 'not-found'
