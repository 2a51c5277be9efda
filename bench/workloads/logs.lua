-- Writes N access-log lines, parses them, and sums bytes by path for the errors; gives paths:errors:bytes.
local METHODS = { "GET", "POST", "PUT" }
local function main(n)
  local lines, x = {}, 1
  for i = 1, n do
    x = x * 48271 % 2147483647
    lines[i] = "10.0." .. x % 250 .. "." .. x % 199 .. " " .. METHODS[x % 3 + 1] .. " /api/items/" .. x % 800 .. " "
      .. (x % 7 == 0 and "500" or "200") .. " " .. x % 5000
  end
  local by_path, errors = {}, 0
  for _, line in ipairs(lines) do
    local _, _, path, status, bytes = line:match("(%S+) (%S+) (%S+) (%S+) (%S+)")
    if tonumber(status) >= 500 and path:sub(1, 5) == "/api/" then
      errors = errors + 1
      by_path[path] = (by_path[path] or 0) + tonumber(bytes)
    end
  end
  local paths, total = 0, 0
  for _, bytes in pairs(by_path) do paths, total = paths + 1, total + bytes end
  return string.format("%d:%d:%d", paths, errors, total)
end
print(main(tonumber(arg[1])))
