local size = tonumber(...)

local function fib(n)
  if n < 2 then return n end
  return fib(n - 1) + fib(n - 2)
end

local function countdown(n)
  if n == 0 then return 0.5 end
  return countdown(n - 1)
end

local function fail(depth, ...)
  if depth == 0 then error("on purpose") end
  fail(depth - 1, ...)
end

local produce = function()
  for i = 1, size do
    pcall(function() coroutine.yield(string.rep("x", 1000 + i)) end)
  end
  fail(2)
end

local function unused()
  return "never"
end

KEPT = {}
local producer = coroutine.create(produce)
repeat
  local alive, text = coroutine.resume(producer)
  KEPT[1] = alive and text or KEPT[1]
until not alive
coroutine.wrap(produce)()
collectgarbage()
print(fib(size), countdown(size), (pcall(fail, 3)))
