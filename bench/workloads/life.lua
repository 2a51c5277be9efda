-- N generations of the Game of Life on a 100 x 100 torus; gives the living cells.
local SIZE = 100
local function neighbours(grid, r, c)
  local count = 0
  for dr = -1, 1 do
    for dc = -1, 1 do
      if dr ~= 0 or dc ~= 0 then count = count + grid[(r + dr - 1) % SIZE + 1][(c + dc - 1) % SIZE + 1] end
    end
  end
  return count
end
local function step(grid)
  local next = {}
  for r = 1, SIZE do
    local row = {}
    for c = 1, SIZE do
      local around = neighbours(grid, r, c)
      row[c] = (around == 3 or around == 2 and grid[r][c] == 1) and 1 or 0
    end
    next[r] = row
  end
  return next
end
local function main(n)
  local world, living = {}, 0
  for r = 0, SIZE - 1 do
    world[r + 1] = {}
    for c = 0, SIZE - 1 do world[r + 1][c + 1] = (r * 7919 + c * c * 31) % 101 % 3 == 0 and 1 or 0 end
  end
  for _ = 1, n do world = step(world) end
  for _, row in ipairs(world) do
    for _, cell in ipairs(row) do living = living + cell end
  end
  return living
end
print(main(tonumber(arg[1])))
