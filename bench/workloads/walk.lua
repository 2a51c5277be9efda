-- A random walk of N steps that counts its visits in a table keyed by "x,y"; gives places:most visits.
local MOVES = { { 1, 0 }, { 0, 1 }, { -1, 0 }, { 0, -1 } }
local function main(n)
  local x, y, seed, visits = 0, 0, 1, {}
  for _ = 1, n do
    seed = seed * 16807 % 2147483647
    local move = MOVES[math.floor(seed / 1000) % 4 + 1]
    x, y = x + move[1], y + move[2]
    local place = x .. "," .. y
    visits[place] = (visits[place] or 0) + 1
  end
  local places, most = 0, 0
  for _, count in pairs(visits) do places, most = places + 1, math.max(most, count) end
  return places .. ":" .. most
end
print(main(tonumber(arg[1])))
