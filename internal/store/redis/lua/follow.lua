-- Makes a replica a watcher. Replies with a refusal, or with the task and its chunks after a seq.
local caller, id, limit, after, replica = unpack(ARGV)
after = tonumber(after)

local key = conversation_key(caller, id)
local header = call('HGET', key, 't:' .. id)
if not header then
  return 'not-found'
end
local task, conversation = load(key, id)
local watchers = task.watchers or {}
if not task.finished and not watchers[replica] then
  local first = not task.watchers
  task.watchers, watchers[replica] = watchers, true
  call('HSET', key, 't:' .. id, encode(task))
  if first then
    wake(task.holder, id, conversation)
  end
end
if after < task.base or after > task.seq then
  return whole_task(key, id, header, limit)
end
-- No header has the size of the later chunks. A replica asks for each only once, so measuring them is cheap.
local found, size = record(key, id, header, task, after + 1), 0
for i = 5, #found do
  size = size + #found[i]
end
return size > tonumber(limit) and size or {size, found}
