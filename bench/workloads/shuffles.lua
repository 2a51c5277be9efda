-- Builds every order of N numbers, and counts those that leave none in its place.
local function count(chosen, rest)
  if #rest == 0 then
    for i, x in ipairs(chosen) do
      if x == i then return 0 end
    end
    return 1
  end
  local total = 0
  for _, x in ipairs(rest) do
    local others = {}
    for _, y in ipairs(rest) do
      if y ~= x then others[#others + 1] = y end
    end
    chosen[#chosen + 1] = x
    total = total + count(chosen, others)
    chosen[#chosen] = nil
  end
  return total
end
local function main(n)
  local all = {}
  for i = 1, n do all[i] = i end
  return count({}, all)
end
print(main(tonumber(arg[1])))
