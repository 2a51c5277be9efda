-- Joins N sales to their products, groups them by region and category, and ranks the groups; gives groups:best:its revenue.
local function main(n)
  local products, by_sku, regions = {}, {}, { "north", "south", "east", "west" }
  for i = 0, 1999 do
    local product = { sku = "p" .. i, category = "cat" .. i % 37, cents = 100 + i * 7 % 900 }
    products[i + 1], by_sku[product.sku] = product, product
  end
  local sales, x = {}, 1
  for i = 1, n do
    x = x * 48271 % 2147483647
    sales[i] = { sku = products[x % 2000 + 1].sku, region = regions[x % 11 % 4 + 1], qty = x % 9 }
  end
  local groups = {}
  for _, sale in ipairs(sales) do
    if sale.qty > 0 then
      local product = by_sku[sale.sku]
      local line = { key = sale.region .. "/" .. product.category, cents = sale.qty * product.cents }
      local group = groups[line.key] or {}
      groups[line.key], group[#group + 1] = group, line
    end
  end
  local ranked = {}
  for key, group in pairs(groups) do
    local cents = 0
    for _, line in ipairs(group) do cents = cents + line.cents end
    ranked[#ranked + 1] = { key = key, cents = cents }
  end
  table.sort(ranked, function(a, b) return a.cents > b.cents or a.cents == b.cents and a.key < b.key end)
  return string.format("%d:%s:%d", #ranked, ranked[1].key, ranked[1].cents)
end
print(main(tonumber(arg[1])))
