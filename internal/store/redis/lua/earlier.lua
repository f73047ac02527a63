-- Replies with the records of a conversation below an ordinal, highest first, within two limits.
local caller, id, before, max_tasks, max_bytes = unpack(ARGV)

local key = conversation_key(caller, id)
local _, conversation = load(key, id)
local top = math.min(before, conversation and conversation.tasks or 0) - 1
local records, room = {}, tonumber(max_bytes)
for ordinal = top, math.max(top - max_tasks + 1, 0), -1 do
  local earlier_id = call('HGET', key, 'o:' .. ordinal)
  local readable, found = pcall(record_with_steps, key, earlier_id, call('HGET', key, 't:' .. earlier_id))
  if readable then -- a task with a bad header is left out
    records[#records + 1] = found
    for i = 4, #found do
      room = room - #found[i]
    end
  end
  if room <= 0 then
    break
  end
end
return records
