-- Extends leases, which follow as caller, id and token. Replies with a sum of flags for each.
local lease_ttl = tonumber(ARGV[1])
local LOST, RUNNABLE, CANCEL_REQUESTED, WATCHED = 1, 2, 4, 8

local now, standings = clock(), {}
beat(now, lease_ttl)
for i = 2, #ARGV, 3 do
  local caller, id, token = ARGV[i], ARGV[i + 1], ARGV[i + 2]
  local readable, task = pcall(load, conversation_key(caller, id), id)
  local standing = 0
  if not readable or type(task) ~= 'table' or task.token ~= token then -- due.lua deals with a bad header
    standing = LOST
  elseif task.holder then
    call('ZADD', due, now + lease_ttl, id .. caller)
    standing = (task.queued and 0 or RUNNABLE) + (task.cancel and CANCEL_REQUESTED or 0) + (task.watchers and WATCHED or 0)
  end
  standings[#standings + 1] = standing
end
return standings
