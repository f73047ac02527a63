-- Replies with the tasks that need a holder, each as its name, agent and milliseconds overdue.
local limit, lease_ttl = ARGV[1], tonumber(ARGV[2])

-- An idle shard is not written to. The gap costs nothing, as any later lease outlasts its grace.
if call('EXISTS', due) == 0 then
  return {}
end
local now, orphans = clock(), {}
local may_lapse = beat(now, lease_ttl)
local found = call('ZRANGE', due, '-inf', now, 'BYSCORE', 'LIMIT', 0, limit, 'WITHSCORES')
for i = 1, #found, 2 do
  local id, caller = string.sub(found[i], 1, ID_LENGTH), string.sub(found[i], ID_LENGTH + 1)
  local task, conversation = load(conversation_key(caller, id), id)
  if not task then -- evicted, or deleted by hand
    call('ZREM', due, found[i])
  elseif may_lapse or not task.holder then
    orphans[#orphans + 1] = {id .. conversation.caller, task.agent, now - found[i + 1]}
  end
end
return orphans
