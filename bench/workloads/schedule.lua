-- Orders N named tasks after those that they need, and gives the length of the longest chain.
local function main(n)
  local waiting, followers, ends, ready = {}, {}, {}, {}
  for i = 0, n - 1 do
    local task = { name = "task-" .. i, days = 1 + i % 5, needs = {} }
    for _, j in ipairs({ math.floor(i / 2), i - 7, math.floor(i * 5 / 6) }) do
      if j >= 0 and j < i then table.insert(task.needs, "task-" .. j) end
    end
    waiting[task.name] = #task.needs
    for _, need in ipairs(task.needs) do
      followers[need] = followers[need] or {}
      table.insert(followers[need], task)
    end
    if #task.needs == 0 then table.insert(ready, task) end
  end
  local last = 0
  for _, task in ipairs(ready) do
    local latest = 0
    for _, need in ipairs(task.needs) do latest = math.max(latest, ends[need]) end
    ends[task.name] = task.days + latest
    last = math.max(last, ends[task.name])
    for _, follower in ipairs(followers[task.name] or {}) do
      waiting[follower.name] = waiting[follower.name] - 1
      if waiting[follower.name] == 0 then table.insert(ready, follower) end
    end
  end
  return #ready .. ":" .. last
end
print(main(tonumber(arg[1])))
