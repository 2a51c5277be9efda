-- Puts N words in a trie of nested tables, and counts those that start with each of N prefixes.
local function word(i)
  local n, text = i * 7919 % 1000003, ""
  while n > 0 do
    text = text .. string.char(97 + n % 8)
    n = math.floor(n / 8)
  end
  return text
end
local function insert(node, text, at)
  node.count = node.count + 1
  if at > #text then return end
  local letter = text:sub(at, at)
  node.next[letter] = node.next[letter] or { count = 0, next = {} }
  insert(node.next[letter], text, at + 1)
end
local function main(n)
  local root, total = { count = 0, next = {} }, 0
  for i = 0, n - 1 do insert(root, word(i), 1) end
  for i = 0, n - 1 do
    local node, prefix = root, word(i * 3):sub(1, 4)
    for at = 1, #prefix do node = node and node.next[prefix:sub(at, at)] end
    total = total + (node and node.count or 0)
  end
  return total
end
print(main(tonumber(arg[1])))
