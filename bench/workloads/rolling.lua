-- The mean, spread and peak of each window of 20 among N readings; counts the outliers.
local function main(n)
  local readings, outliers, peaks = {}, 0, 0
  for i = 0, n - 1 do readings[i + 1] = 50 + (i * i % 997) / 10 end
  for i = 21, n do
    local total, squares, highest = 0, 0, 0
    for at = i - 20, i - 1 do total, highest = total + readings[at], math.max(highest, readings[at]) end
    local mean = total / 20
    for at = i - 20, i - 1 do squares = squares + (readings[at] - mean) * (readings[at] - mean) end
    if math.abs(readings[i] - mean) > 1.5 * math.sqrt(squares / 20) then outliers = outliers + 1 end
    if readings[i] > highest then peaks = peaks + 1 end
  end
  return outliers .. ":" .. peaks
end
print(main(tonumber(arg[1])))
