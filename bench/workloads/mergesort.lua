-- Sorts N numbers with a merge sort written by hand; gives a hash of the result.
local function slice(xs, first, last)
  local part = {}
  for i = first, last do part[i - first + 1] = xs[i] end
  return part
end
local function sorted(xs)
  if #xs < 2 then return xs end
  local half = math.floor(#xs / 2)
  local left, right = sorted(slice(xs, 1, half)), sorted(slice(xs, half + 1, #xs))
  local merged, i, j = {}, 1, 1
  for k = 1, #xs do
    if j > #right or i <= #left and left[i] <= right[j] then
      merged[k], i = left[i], i + 1
    else
      merged[k], j = right[j], j + 1
    end
  end
  return merged
end
local function main(n)
  local numbers, hash = {}, 0
  for i = 0, n - 1 do numbers[i + 1] = i * i % 1000003 end
  for _, x in ipairs(sorted(numbers)) do hash = (hash * 31 + x) % 1000000007 end
  return hash
end
print(main(tonumber(arg[1])))
