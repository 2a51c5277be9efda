-- The edit distance between every pair of N random 40-letter strings; prints the sum.
local min, byte = math.min, string.byte
local function distance(a, b)
  local above = {}
  for j = 0, #b do above[j + 1] = j end
  for i = 1, #a do
    local row = { i }
    for j = 1, #b do
      local cost = byte(a, i) == byte(b, j) and 0 or 1
      row[j + 1] = min(above[j + 1] + 1, row[j] + 1, above[j] + cost)
    end
    above = row
  end
  return above[#above]
end
local function main(n)
  local words, x, total = {}, 1, 0
  for i = 1, n do
    local word = ""
    for _ = 1, 40 do
      x = x * 48271 % 2147483647
      word = word .. string.char(97 + x % 6)
    end
    words[i] = word
  end
  for i = 1, n do
    for j = 1, i - 1 do total = total + distance(words[i], words[j]) end
  end
  return string.format("%d", total)
end
print(main(tonumber(arg[1])))
