-- Groups N random words by their sorted letters; gives groups:largest.
local LETTERS = "etaoinshrdlu"
local function main(n)
  local groups, x = {}, 1
  for i = 0, n - 1 do
    local letters = {}
    for k = 1, 4 + i % 4 do
      x = x * 48271 % 2147483647
      letters[k] = LETTERS:sub(x % 12 + 1, x % 12 + 1)
    end
    local word = table.concat(letters)
    table.sort(letters)
    local key = table.concat(letters)
    groups[key] = groups[key] or {}
    table.insert(groups[key], word)
  end
  local count, largest = 0, 0
  for _, group in pairs(groups) do count, largest = count + 1, math.max(largest, #group) end
  return count .. ":" .. largest
end
print(main(tonumber(arg[1])))
