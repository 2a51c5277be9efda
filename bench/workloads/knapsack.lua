-- The best value of N items that fits a capacity of 20,000, by dynamic programming.
local CAPACITY = 20000
local function main(n)
  local items, best, x = {}, {}, 1
  for i = 1, n do
    x = x * 48271 % 2147483647
    items[i] = { weight = x % 400 + 20, value = x % 997 }
  end
  for room = 0, CAPACITY do best[room] = 0 end
  for _, item in ipairs(items) do
    for room = CAPACITY, item.weight, -1 do
      local taken = best[room - item.weight] + item.value
      if taken > best[room] then best[room] = taken end
    end
  end
  return best[CAPACITY]
end
print(main(tonumber(arg[1])))
