-- Runs a script under plain debug.sethook, and prints how often each line and function ran.
local path, size = ...
local counts = {}

local function hook(event, line)
  local info = debug.getinfo(2, "S")
  if info.source == "@" .. path then
    local key = event == "line" and "line " .. line or "call " .. info.linedefined
    counts[key] = (counts[key] or 0) + 1
  end
end

local create = coroutine.create
function coroutine.create(body)
  local thread = create(body)
  debug.sethook(thread, hook, "cl")
  return thread
end
function coroutine.wrap(body)
  local thread = coroutine.create(body)
  return function(...) return select(2, coroutine.resume(thread, ...)) end
end

local script = assert(loadfile(path))
debug.sethook(hook, "cl")
script(size)
debug.sethook()
for key, count in pairs(counts) do io.stderr:write(key, " ", count, "\n") end
