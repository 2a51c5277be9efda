-- Sixty rounds of PageRank over a random graph of N pages; gives the top rank, times a billion.
local function main(n)
  local links, rank, x = {}, {}, 1
  for page = 1, n do
    local targets = {}
    for k = 1, 1 + (page - 1) % 15 do
      x = x * 48271 % 2147483647
      targets[k] = x % (x % n + 1) + 1
    end
    links[page], rank[page] = targets, 1 / n
  end
  for _ = 1, 60 do
    local next = {}
    for page = 1, n do next[page] = 0.15 / n end
    for page, targets in ipairs(links) do
      local share = 0.85 * rank[page] / #targets
      for _, target in ipairs(targets) do next[target] = next[target] + share end
    end
    rank = next
  end
  local top = 0
  for page = 1, n do top = math.max(top, rank[page]) end
  return math.floor(top * 1000000000)
end
print(main(tonumber(arg[1])))
