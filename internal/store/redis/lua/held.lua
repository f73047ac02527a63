-- Replies with how many bytes are counted for a tenant.
return tonumber(call('HGET', usage, ARGV[1])) or 0
