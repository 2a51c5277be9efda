-- Inserts N keys into a binary search tree, one call for each level; gives its height.
local function inserted(tree, key)
  if not tree then return { key = key, left = false, right = false } end
  if key < tree.key then tree.left = inserted(tree.left, key) else tree.right = inserted(tree.right, key) end
  return tree
end
local function height(tree)
  return tree and 1 + math.max(height(tree.left), height(tree.right)) or 0
end
local function main(n)
  local tree, x = nil, 1
  for _ = 1, n do
    x = x * 48271 % 2147483647
    tree = inserted(tree, x)
  end
  return height(tree)
end
print(main(tonumber(arg[1])))
