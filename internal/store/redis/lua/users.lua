-- What an account keeps of its users, beside the ledger. The prefix is the account's own.
-- The hash leads from a user's digest to the id of their approver key, and from that to the key.
local approvers, actions = shard .. 'approvers', {}

-- This and the next reply with a row that has the key.
function actions.find_key(id)
  local key = call('HGET', approvers, 'k:' .. id)
  return key and {key} or 'not-found'
end

function actions.own_key(user, fresh_id, fresh)
  local id = call('HGET', approvers, 'u:' .. user)
  if id then
    return actions.find_key(id)
  end
  call('HSET', approvers, 'u:' .. user, fresh_id, 'k:' .. fresh_id, fresh)
  return {fresh}
end

function actions.drop_key(user)
  return call('HDEL', approvers, 'u:' .. user, 'k:' .. (call('HGET', approvers, 'u:' .. user) or ''))
end

function actions.drop_keys()
  return call('UNLINK', approvers)
end

-- These are the keys of quota.lua.
function actions.drop_quota()
  return call('UNLINK', due, shard .. 'tickets', shard .. 'meter', shard .. 'ended')
end

-- Replies with the latest mark that ledger.lua has for each user or for their tenant, or 0.
function actions.erased_at(...)
  local function mark(owner)
    return tonumber(call('GET', shard .. 'erased:' .. owner)) or 0
  end
  local of_tenant, marks = mark('tenant'), {...}
  for i, user in ipairs(marks) do
    marks[i] = math.max(of_tenant, mark(user))
  end
  return marks
end

return actions[ARGV[1]](unpack(ARGV, 2))
