-- Marks an unfinished task as to be canceled. Replies with a refusal or 0.
local caller, id = unpack(ARGV)

local key = conversation_key(caller, id)
local task, conversation = load(key, id)
if not task then
  return 'not-found'
elseif task.finished then
  return 0
end
task.cancel = true
call('HSET', key, 't:' .. id, encode(task))
if task.holder then
  wake(task.holder, id, conversation)
else
  call('ZADD', due, 'LT', clock(), id .. caller)
end
return 0
