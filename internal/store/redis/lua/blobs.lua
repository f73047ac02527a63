-- Replies with a refusal, or with the data of each blob whose digest follows the named arguments.
local caller, id = unpack(ARGV, 1, 2)

local key, found = conversation_key(caller, id), {}
if call('HEXISTS', key, 't:' .. id) == 0 then
  return 'not-found'
end
for i = 3, #ARGV do
  found[i - 2] = call('HGET', key, 'b:' .. ARGV[i])
end
return found
