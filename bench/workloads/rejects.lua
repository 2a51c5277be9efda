-- Checks N orders with defs that raise, one in five of them, and counts the kinds that are caught.
local function check_count(count)
  if count > 8 then error({ kind = "TooMany", message = count .. " is more than 8" }) end
  return count
end
local function price(order)
  if order.cents < 100 then error({ kind = "TooCheap", message = "it costs " .. order.cents }) end
  return check_count(order.count) * order.cents
end
local function main(n)
  local total, refused = 0, { TooMany = 0, TooCheap = 0 }
  for i = 0, n - 1 do
    local ok, it = pcall(price, { count = i % 10, cents = i * 37 % 1000 })
    if ok then total = total + it else refused[it.kind] = refused[it.kind] + 1 end
  end
  return string.format("%d:%d:%d", total, refused.TooMany, refused.TooCheap)
end
print(main(tonumber(arg[1])))
