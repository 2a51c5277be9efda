-- Shifts the letters of N paragraphs one by one and run-length encodes each; gives a hash of the results.
local function shifted(text, by)
  local out = {}
  for i = 1, #text do
    local code = text:byte(i)
    out[i] = string.char(code >= 97 and code <= 122 and 97 + (code - 97 + by) % 26 or code)
  end
  return table.concat(out)
end
local function encoded(text)
  local parts, i = {}, 1
  while i <= #text do
    local j = i + 1
    while j <= #text and text:byte(j) == text:byte(i) do j = j + 1 end
    parts[#parts + 1] = j - i > 1 and (j - i) .. text:sub(i, i) or text:sub(i, i)
    i = j
  end
  return table.concat(parts)
end
local function main(n)
  local paragraph, hash = ("the bookkeeper sees three  balloons fall off a small green hill... "):rep(8), 0
  for i = 0, n - 1 do
    local text = encoded(shifted(paragraph, i))
    hash = (hash * 31 + #text + text:byte(i % 400 + 1)) % 1000000007
  end
  return hash
end
print(main(tonumber(arg[1])))
