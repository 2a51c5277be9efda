-- Moves 1,000 bouncing particles for N steps, with small vector records; gives their summed height, times 1,000.
local function plus(a, b) return { x = a.x + b.x, y = a.y + b.y } end
local function times(a, k) return { x = a.x * k, y = a.y * k } end
local function moved(p, dt)
  local velocity = plus(p.velocity, times({ x = 0.0, y = -9.8 }, dt))
  local position = plus(p.position, times(velocity, dt))
  if position.y < 0 then
    return { position = { x = position.x, y = -position.y }, velocity = { x = velocity.x, y = -0.9 * velocity.y } }
  end
  return { position = position, velocity = velocity }
end
local function main(n)
  local particles, height = {}, 0
  for i = 0, 999 do
    particles[i + 1] = { position = { x = 0.0, y = 1.0 + i % 50 }, velocity = { x = i * 0.01, y = 0.0 } }
  end
  for _ = 1, n do
    for i = 1, #particles do particles[i] = moved(particles[i], 0.01) end
  end
  for _, p in ipairs(particles) do height = height + p.position.y end
  return math.floor(1000 * height)
end
print(main(tonumber(arg[1])))
