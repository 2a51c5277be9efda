-- Folds N events into a state record that each step returns anew; gives paid:open:total.
local function merge(a, b)
  local both = {}
  for key, value in pairs(a) do both[key] = value end
  for key, value in pairs(b) do both[key] = value end
  return both
end
local function applied(state, event)
  if event.kind == "add" then return merge(state, { open = state.open + event.cents, items = state.items + 1 }) end
  if event.kind == "pay" then
    return merge(state, { open = 0, items = 0, total = state.total + state.open, paid = state.paid + 1 })
  end
  return state.items > 0 and merge(state, { open = math.floor(state.open / 2) }) or state
end
local KINDS = { "add", "add", "add", "coupon", "pay" }
local function main(n)
  local state, x = { open = 0, items = 0, total = 0, paid = 0 }, 1
  for _ = 1, n do
    x = x * 48271 % 2147483647
    state = applied(state, { kind = KINDS[x % 5 + 1], cents = x % 901 })
  end
  return string.format("%d:%d:%d", state.paid, state.open, state.total)
end
print(main(tonumber(arg[1])))
