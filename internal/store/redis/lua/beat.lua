-- Notes that a replica reached the shard, and reports whether leases may lapse. A gap in these
-- notes means that nobody could renew, so every holder then gets a whole lease to do so.
local function beat(now, lease_ttl)
  local key = shard .. 'beat'
  local found = call('HMGET', key, 'last', 'grace')
  local grace = tonumber(found[2])
  if not grace or now - found[1] > lease_ttl * 3 / 8 then
    grace = now + lease_ttl
  end
  call('HSET', key, 'last', now, 'grace', grace)
  call('PEXPIRE', key, lease_ttl)
  return now >= grace
end
