-- Records a replica's agents, a JSON array, for a while. Replies with the other replicas' arrays.
local replica, agents, ttl = unpack(ARGV)

local now, key, elsewhere = clock(), shard .. 'replicas', {}
call('HSET', key, replica, string.format('%013d', now + ttl) .. agents)
call('PEXPIRE', key, ttl)
local found = call('HGETALL', key)
for i = 1, #found, 2 do
  if tonumber(string.sub(found[i + 1], 1, TIME_DIGITS)) < now then
    call('HDEL', key, found[i])
  elseif found[i] ~= replica then
    elsewhere[#elsewhere + 1] = string.sub(found[i + 1], TIME_DIGITS + 1)
  end
end
return elsewhere
