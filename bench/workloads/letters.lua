-- Cleans N names and fills a letter for each; gives the total length.
local LETTER = "Dear {name}, your order {order} of {total} has left our store in {city}."
local CITIES = { "  new york ", "PARIS", "san Francisco  ", "oslo" }
local function title(text)
  local words = {}
  for word in text:lower():gmatch("%S+") do words[#words + 1] = word:sub(1, 1):upper() .. word:sub(2) end
  return table.concat(words, " ")
end
local function main(n)
  local length = 0
  for i = 0, n - 1 do
    local fields = {
      name = title("ada VON number" .. i),
      order = string.format("%08d", i),
      total = string.format("%.2f", i * 0.25),
      city = title(CITIES[i % 4 + 1]),
    }
    local text = LETTER
    for key, value in pairs(fields) do text = text:gsub("{" .. key .. "}", value) end
    length = length + #text + (text:find("Paris", 1, true) and 1 or 0)
  end
  return length
end
print(main(tonumber(arg[1])))
