-- Replies with a refusal or a record. Given a replica, it makes that one a watcher.
local caller, id, after_seq, replica = unpack(ARGV)

local key = conversation_key(caller, id)
local header = call('HGET', key, 't:' .. id)
if not header then
  return 'not-found'
end
if replica then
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
end
return record(key, id, header, tonumber(after_seq))
