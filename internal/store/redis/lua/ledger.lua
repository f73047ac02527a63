-- One month of one tenant's ledger. The prefix is the tenant's own.
--
-- ARGV[1]  the action, whose function below names the arguments from the fourth on
-- ARGV[2]  the month, as the number of its first day
-- ARGV[3]  the milliseconds for which its keys are kept
--
-- Users fill numbered pages as they arrive, so that a report reads a little at a time. Page 0 has the nameless rows.
local action, month, ttl = ARGV[1], ARGV[2], ARGV[3]
local totals = shard .. 'spent:' .. month
local PAGE_USERS, DIGEST_LENGTH, TENANT = 32, 22, 'tenant'
-- A total is a user's place (for the tenant, the places taken), a day, its tokens and nanodollars, and the month's.
-- A row is a record for each day: the day of the month from 0, calls, input, cached input, output and nanodollars.
local TOTAL, RECORD, RECORD_BYTES = '<ddddd', '<Bddddd', 41

local function page_key(page)
  return shard .. 'rows:' .. month .. ':' .. page
end

local function page_of(total)
  return math.ceil(total.place / PAGE_USERS)
end

local function read_total(packed)
  if packed then
    local place, day, tokens, nanos, month_nanos = struct.unpack(TOTAL, packed)
    return {place = place, day = day, tokens = tokens, nanos = nanos, month_nanos = month_nanos}
  end
end

local function pack_total(t)
  return struct.pack(TOTAL, t.place, t.day, t.tokens, t.nanos, t.month_nanos)
end

local function new_total(place, day)
  return {place = place, day = day, tokens = 0, nanos = 0, month_nanos = 0}
end

local function move_to(total, day)
  if total and total.day < day then
    total.day, total.tokens, total.nanos = day, 0, 0
  end
  return total
end

-- Returns the tenant's total and, if there is one, the user's.
local function totals_on(day, user)
  local found = call('HMGET', totals, TENANT, user)
  local tenant = read_total(found[1])
  if not tenant then
    tenant = new_total(0, day)
    tenant.tokens = tonumber(call('GET', shard .. 'tokens:' .. day)) or 0 -- as a release with no ledger counted them
  end
  return move_to(tenant, day), move_to(read_total(found[2]), day)
end

local function spent(tenant, own)
  local taken = own and 0 or tenant.place
  own = own or new_total(0, 0)
  return {tenant.tokens, tenant.nanos, tenant.month_nanos, own.tokens, own.nanos, own.month_nanos, taken}
end

local function store(key, ...)
  if call('HSET', key, ...) > 0 then
    call('PEXPIRE', key, ttl)
  end
end

local function with_record(row, day, calls, input, cached, output, nanos)
  for at = #row - RECORD_BYTES + 1, 1, -RECORD_BYTES do
    if string.byte(row, at) == day then
      local _, a, b, c, d, e = struct.unpack(RECORD, row, at)
      local sum = struct.pack(RECORD, day, a + calls, b + input, c + cached, d + output, e + nanos)
      return string.sub(row, 1, at - 1) .. sum .. string.sub(row, at + RECORD_BYTES)
    end
  end
  return row .. struct.pack(RECORD, day, calls, input, cached, output, nanos)
end

-- Adds a row to a table of counts by day, which is far quicker for many rows than with_record.
local function add_row(days, row)
  for at = 1, #row, RECORD_BYTES do
    local day, calls, input, cached, output, nanos = struct.unpack(RECORD, row, at)
    local sum = days[day] or {0, 0, 0, 0, 0}
    sum[1], sum[2], sum[3], sum[4], sum[5] = sum[1] + calls, sum[2] + input, sum[3] + cached, sum[4] + output, sum[5] + nanos
    days[day] = sum
  end
  return days
end

-- A row's field is the user's digest, the name after its length and a colon, and then what was used.
local NAMELESS = string.rep('-', DIGEST_LENGTH) .. '1:\255'

local function without_user(field)
  local colon = string.find(field, ':', DIGEST_LENGTH + 1, true)
  return string.sub(field, colon + 1 + tonumber(string.sub(field, DIGEST_LENGTH + 1, colon - 1)))
end

local function erased_after(user, began)
  return (tonumber(call('GET', shard .. 'erased:' .. user)) or 0) > tonumber(began)
end

local actions = {}

-- Both reply with the tenant's tokens and nanodollars of the day and nanodollars of the month, and then the user's.
-- Last comes the number of places that others have taken, or 0 if the user has one.
function actions.spent(day, user)
  return spent(totals_on(tonumber(day), user))
end

function actions.charge(day, field, series, number, window, began, most_users, calls, input, cached, output, nanos)
  day, series = tonumber(day), shard .. 'series:' .. series
  local user = string.sub(field, 1, DIGEST_LENGTH)
  local tenant, own = totals_on(day, user)
  if tonumber(number) <= (tonumber(call('GET', series)) or 0) then
    return spent(tenant, own)
  end
  call('SET', series, number, 'PX', window)
  if not own and tenant.place < tonumber(most_users) and not erased_after(user, began) and not erased_after(TENANT, began) then
    tenant.place = tenant.place + 1
    own = new_total(tenant.place, day)
  end
  for _, total in ipairs({tenant, own}) do
    if total.day == day then
      total.tokens, total.nanos = total.tokens + input + output, total.nanos + nanos
    end
    total.month_nanos = total.month_nanos + nanos
  end
  local page = page_key(own and page_of(own) or 0)
  if own then
    store(totals, TENANT, pack_total(tenant), user, pack_total(own))
  else
    store(totals, TENANT, pack_total(tenant))
    field = NAMELESS .. without_user(field)
  end
  store(page, field, with_record(call('HGET', page, field) or '', day - month, calls, input, cached, output, nanos))
  return spent(tenant, own)
end

-- Replies with the page of a user or the last of the tenant, and with -1 if there is none.
function actions.locate(user)
  local total = read_total(call('HGET', totals, user))
  return {total and page_of(total) or -1}
end

-- Replies with fields and their rows in turn.
function actions.page(page)
  return call('HGETALL', page_key(page))
end

function actions.mark_erased(user, at, window)
  call('SET', shard .. 'erased:' .. user, at, 'PX', window)
  return {}
end

-- Moves the rows of a user, or of all, from a page to page 0.
function actions.anonymize(page, user)
  local found, nameless, sums = call('HGETALL', page_key(page)), page_key(0), {}
  for i = 1, #found, 2 do
    local owner = string.sub(found[i], 1, DIGEST_LENGTH)
    if user == TENANT or user == owner then
      local field = NAMELESS .. without_user(found[i])
      sums[field] = sums[field] or add_row({}, call('HGET', nameless, field) or '')
      add_row(sums[field], found[i + 1])
      call('HDEL', page_key(page), found[i])
      call('HDEL', totals, owner)
    end
  end
  for field, days in pairs(sums) do
    local records = {}
    for day, sum in pairs(days) do
      records[#records + 1] = struct.pack(RECORD, day, unpack(sum))
    end
    store(nameless, field, table.concat(records))
  end
  return {}
end

-- These two run on the meta shard, which has each tenant by the last day on which it was charged.
function actions.enrol(day, tenant, oldest)
  local tenants = shard .. 'ledger'
  call('ZADD', tenants, 'GT', day, tenant)
  call('ZREMRANGEBYSCORE', tenants, '-inf', '(' .. oldest)
  if call('PTTL', tenants) < tonumber(ttl) then
    call('PEXPIRE', tenants, ttl)
  end
  return {}
end

function actions.tenants()
  return call('ZRANGE', shard .. 'ledger', 0, -1)
end

return actions[action](unpack(ARGV, 4))
