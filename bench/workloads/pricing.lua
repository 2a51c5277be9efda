-- Prices N carts under types and conditions, which the peers check too; gives the takings.
local function is_int(x) return type(x) == "number" and x % 1 == 0 end
local function is_line(line)
  return type(line) == "table" and type(line.sku) == "string" and is_int(line.qty) and is_int(line.cents)
end
local function line_total(line)
  assert(is_line(line) and line.qty > 0 and line.cents >= 0)
  local full = line.qty * line.cents
  local result = line.qty >= 10 and full - math.floor(full / 20) or full
  assert(is_int(result) and result >= 0 and result <= line.qty * line.cents)
  return result
end
local function cart_total(cart)
  assert(type(cart.lines) == "table" and (cart.tier == "basic" or cart.tier == "gold") and #cart.lines > 0)
  for _, line in ipairs(cart.lines) do assert(is_line(line)) end
  local goods = 0
  for _, line in ipairs(cart.lines) do goods = goods + line_total(line) end
  local result = (cart.tier == "gold" or goods > 5000) and goods or goods + 499
  assert(is_int(result) and result >= 0)
  return result
end
local function main(n)
  local skus, takings, x = {}, 0, 1
  for i = 0, 99 do skus[i] = "sku" .. i end
  for i = 0, n - 1 do
    local lines = {}
    for k = 1, 1 + i % 4 do
      x = x * 48271 % 2147483647
      lines[k] = { sku = skus[x % 100], qty = x % 13 + 1, cents = x % 700 }
    end
    takings = takings + cart_total({ lines = lines, tier = i % 5 == 0 and "gold" or "basic" })
  end
  return string.format("%d", takings)
end
print(main(tonumber(arg[1])))
