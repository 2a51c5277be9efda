-- Joins N random pairs with union-find, through defs that return the forest; gives the sum of its set counts.
local function root(parents, at)
  while parents[at] ~= at do at = parents[at] end
  return at
end
local function join(forest, a, b)
  local big, small = root(forest.parents, a), root(forest.parents, b)
  if big == small then return end
  if forest.sizes[big] < forest.sizes[small] then big, small = small, big end
  forest.parents[small] = big
  forest.sizes[big] = forest.sizes[big] + forest.sizes[small]
  forest.sets = forest.sets - 1
end
local function main(pairs_to_join)
  local n = math.floor(pairs_to_join / 10)
  local forest, x, total = { parents = {}, sizes = {}, sets = n }, 1, 0
  for i = 1, n do forest.parents[i], forest.sizes[i] = i, 1 end
  for _ = 1, pairs_to_join do
    x = x * 48271 % 2147483647
    join(forest, x % n + 1, math.floor(x / 7) % n + 1)
    total = total + forest.sets
  end
  return string.format("%d", total)
end
print(main(tonumber(arg[1])))
