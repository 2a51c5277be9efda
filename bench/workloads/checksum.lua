-- The CRC-32 of N lines of text, from a table, summed.
local bit = bit or load("return {bxor = function(a, b) return a ~ b end, band = function(a, b) return a & b end, rshift = function(a, n) return a >> n end}")()
local function entry(c)
  for _ = 1, 8 do c = bit.band(c, 1) == 1 and bit.bxor(3988292384, bit.rshift(c, 1)) or bit.rshift(c, 1) end
  return c
end
local function crc(rows, text)
  local c = 4294967295
  for at = 1, #text do c = bit.bxor(rows[bit.band(bit.bxor(c, text:byte(at)), 255)], bit.rshift(c, 8)) end
  return bit.bxor(c, 4294967295) % 4294967296
end
local function main(n)
  local rows, total = {}, 0
  for i = 0, 255 do rows[i] = entry(i) end
  for i = 0, n - 1 do total = total + crc(rows, ("line " .. i .. " of the ledger; "):rep(20)) % 1000 end
  return total
end
print(main(tonumber(arg[1])))
