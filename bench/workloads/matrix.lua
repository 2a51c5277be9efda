-- Multiplies two N x N matrices of floats; gives the trace of the product.
local function product(a, b)
  local n, rows = #a, {}
  for i = 1, n do
    local row = {}
    for j = 1, n do
      local total = 0
      for k = 1, n do total = total + a[i][k] * b[k][j] end
      row[j] = total
    end
    rows[i] = row
  end
  return rows
end
local function main(n)
  local left, right, trace = {}, {}, 0
  for i = 0, n - 1 do
    left[i + 1], right[i + 1] = {}, {}
    for j = 0, n - 1 do left[i + 1][j + 1], right[i + 1][j + 1] = i * j % 7 / 4, (i + j) % 5 / 2 end
  end
  for i, row in ipairs(product(left, right)) do trace = trace + row[i] end
  return math.floor(trace)
end
print(main(tonumber(arg[1])))
