-- Replies with a refusal, or as record.lua says with each blob whose digest follows the named arguments.
local caller, id, limit = unpack(ARGV, 1, 3)

local key, size = conversation_key(caller, id), 0
if call('HEXISTS', key, 't:' .. id) == 0 then
  return 'not-found'
end
for i = 4, #ARGV do
  size = size + (call('HGET', key, 'z:' .. ARGV[i]) or 0)
end
if size > tonumber(limit) then
  return size
end
local reply = {size}
for i = 4, #ARGV do
  reply[i - 2] = call('HGET', key, 'b:' .. ARGV[i])
end
return reply
