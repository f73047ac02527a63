-- Replies with the memory at which the server refuses writes, and how much counts towards that. The first is
-- 0 if there is no limit, if the server evicts instead, or if it will not say.
local info = redis.pcall('INFO', 'memory')
if type(info) ~= 'string' or not string.find(info, 'maxmemory_policy:noeviction', 1, true) then
  return {0, 0}
end

local function field(name)
  return tonumber(string.match(info, '\n' .. name .. ':(%d+)')) or 0
end
return {field('maxmemory'), field('used_memory') - field('mem_not_counted_for_evict')}
