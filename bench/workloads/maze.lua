-- Breadth-first search over an N x N grid with random walls; gives reached:sum of distances.
local STEPS = { { 0, 1 }, { 1, 0 }, { 0, -1 }, { -1, 0 } }
local function main(n)
  local walls, distance, x = {}, {}, 1
  for r = 1, n do
    walls[r], distance[r] = {}, {}
    for c = 1, n do
      x = x * 48271 % 2147483647
      walls[r][c], distance[r][c] = r > 1 and x % 4 == 0, -1
    end
  end
  distance[1][1] = 0
  local queue, head, total = { { 1, 1 } }, 0, 0
  while head < #queue do
    head = head + 1
    local r, c = queue[head][1], queue[head][2]
    total = total + distance[r][c]
    for _, step in ipairs(STEPS) do
      local nr, nc = r + step[1], c + step[2]
      if nr >= 1 and nr <= n and nc >= 1 and nc <= n and not walls[nr][nc] and distance[nr][nc] < 0 then
        distance[nr][nc] = distance[r][c] + 1
        queue[#queue + 1] = { nr, nc }
      end
    end
  end
  return string.format("%d:%d", head, total)
end
print(main(tonumber(arg[1])))
