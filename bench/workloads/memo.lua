-- The Collatz chain lengths of 1 to N, remembered in a table keyed by number; gives longest:entries.
local function main(count)
  local known, entries, longest = { 1 }, 1, 0
  for start = 1, count do
    local path, n = {}, start
    while not known[n] do
      path[#path + 1] = n
      n = n % 2 == 0 and math.floor(n / 2) or 3 * n + 1
    end
    local length = known[n]
    for i = #path, 1, -1 do
      length = length + 1
      known[path[i]] = length
    end
    entries, longest = entries + #path, math.max(longest, length)
  end
  return longest .. ":" .. entries
end
print(main(tonumber(arg[1])))
