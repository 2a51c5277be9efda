-- Tokenizes, parses and evaluates N formulas; prints a hash of their values.
local POWER = { ["+"] = 1, ["-"] = 1, ["*"] = 2 }
local byte, sub = string.byte, string.sub
local function tokenize(text)
  local tokens, i = {}, 1
  while i <= #text do
    local c, start = byte(text, i), i
    i = i + 1
    if c >= 48 and c <= 57 then
      while i <= #text and byte(text, i) >= 48 and byte(text, i) <= 57 do i = i + 1 end
      tokens[#tokens + 1] = { kind = "number", value = tonumber(sub(text, start, i - 1)) }
    elseif c >= 97 and c <= 122 then
      while i <= #text and byte(text, i) >= 97 and byte(text, i) <= 122 do i = i + 1 end
      tokens[#tokens + 1] = { kind = "name", value = sub(text, start, i - 1) }
    elseif c ~= 32 then
      tokens[#tokens + 1] = { kind = sub(text, start, start) }
    end
  end
  tokens[#tokens + 1] = { kind = "end" }
  return tokens
end
local function parse(tokens, start, least)
  local left, at = tokens[start], start + 1
  if left.kind == "(" then
    left, at = parse(tokens, at, 1)
    at = at + 1
  end
  while (POWER[tokens[at].kind] or 0) >= least do
    local sign = tokens[at].kind
    local right, after = parse(tokens, at + 1, POWER[sign] + 1)
    left, at = { kind = sign, left = left, right = right }, after
  end
  return left, at
end
local function evaluate(node, env)
  local kind = node.kind
  if kind == "number" then return node.value
  elseif kind == "name" then return env[node.value]
  elseif kind == "+" then return evaluate(node.left, env) + evaluate(node.right, env)
  elseif kind == "-" then return evaluate(node.left, env) - evaluate(node.right, env)
  else return evaluate(node.left, env) * evaluate(node.right, env) end
end
local function main(n)
  local x, h = 1, 0
  for _ = 1, n do
    x = x * 48271 % 2147483647
    local formula = string.format("(price + %d) * count + %d * (tax + 12 * (count + %d)) - tax", x % 1000, x % 77, x % 9)
    local tree = parse(tokenize(formula), 1, 1)
    for k = 1, 3 do h = (h * 31 + evaluate(tree, { price = 250, count = k, tax = 19 })) % 1000000007 end
  end
  return string.format("%d", h)
end
print(main(tonumber(arg[1])))
