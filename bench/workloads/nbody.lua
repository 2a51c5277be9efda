-- Moves eight bodies under gravity for N steps; prints their kinetic energy, times a million.
local sqrt = math.sqrt
local function advance(bodies, dt)
  for i = 1, #bodies do
    local a = bodies[i]
    for j = i + 1, #bodies do
      local b = bodies[j]
      local dx, dy = a.x - b.x, a.y - b.y
      local d2 = dx * dx + dy * dy + 0.5
      local pull = dt / (d2 * sqrt(d2))
      a.vx, a.vy = a.vx - dx * b.mass * pull, a.vy - dy * b.mass * pull
      b.vx, b.vy = b.vx + dx * a.mass * pull, b.vy + dy * a.mass * pull
    end
  end
  for _, b in ipairs(bodies) do b.x, b.y = b.x + dt * b.vx, b.y + dt * b.vy end
end
local function main(n)
  local bodies, energy = {}, 0.0
  for i = 0, 7 do
    bodies[i + 1] = { x = i * 1.5, y = i * i % 5 * 2.0, vx = 0.0, vy = i * 0.125, mass = 1.0 + i * 0.25 }
  end
  for _ = 1, n do advance(bodies, 0.0001) end
  for _, b in ipairs(bodies) do energy = energy + 0.5 * b.mass * (b.vx * b.vx + b.vy * b.vy) end
  return string.format("%d", math.floor(1000000 * energy))
end
print(main(tonumber(arg[1])))
