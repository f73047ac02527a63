-- Records the format and the number of shards, unless they are there. Replies with those in force.
local key = shard .. 'format'
if call('EXISTS', key) == 0 then
  call('HSET', key, 'version', ARGV[1], 'shards', ARGV[2])
end
return call('HMGET', key, 'version', 'shards')
