-- The ways to place N queens, by backtracking over a list of columns.
local function is_safe(columns, column)
  local row = #columns + 1
  for r, c in ipairs(columns) do
    if c == column or math.abs(c - column) == row - r then return false end
  end
  return true
end
local function ways(columns, n)
  if #columns == n then return 1 end
  local total = 0
  for column = 1, n do
    if is_safe(columns, column) then
      columns[#columns + 1] = column
      total = total + ways(columns, n)
      columns[#columns] = nil
    end
  end
  return total
end
local function main(n) return ways({}, n) end
print(main(tonumber(arg[1])))
