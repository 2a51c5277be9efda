-- Applies N typed transfers to 500 accounts, checking what the contracts do; prints refused:fees:largest balance.
local function is_int(v) return type(v) == "number" and v % 1 == 0 end
local function is_account(a)
  return type(a) == "table" and type(a.id) == "string" and is_int(a.cents) and (a.tier == "basic" or a.tier == "gold")
end
local function is_transfer(t)
  return type(t) == "table" and type(t.from) == "string" and type(t.to) == "string" and is_int(t.cents)
    and (t.memo == nil or type(t.memo) == "string")
end
local function fee(account, cents)
  assert(is_account(account) and is_int(cents) and cents > 0)
  local result = account.tier == "gold" and 0 or math.floor(cents / 1000)
  assert(is_int(result) and result >= 0 and result <= cents)
  return result
end
local function debit(account, transfer)
  assert(is_account(account) and is_transfer(transfer) and account.id == transfer.from)
  local due = transfer.cents + fee(account, transfer.cents)
  if due > account.cents then return nil, string.format("%s lacks %d cents", account.id, due - account.cents) end
  local result = { id = account.id, cents = account.cents - due, tier = account.tier }
  assert(is_account(result) and result.cents >= 0)
  return result
end
local function main(n)
  local ids, accounts, refused, x = {}, {}, 0, 1
  for i = 0, 499 do
    local id = "acct" .. i
    ids[i + 1], accounts[id] = id, { id = id, cents = 20000, tier = i % 4 == 0 and "gold" or "basic" }
  end
  for _ = 1, n do
    x = x * 48271 % 2147483647
    local t = { from = ids[x % 500 + 1], to = ids[x % 499 + 1], cents = x % 4001 + 1 }
    local paid = debit(accounts[t.from], t)
    if paid then
      accounts[t.from] = paid
      accounts[t.to].cents = accounts[t.to].cents + t.cents
    else
      refused = refused + 1
    end
  end
  local sum, largest = 0, 0
  for _, a in pairs(accounts) do sum, largest = sum + a.cents, math.max(largest, a.cents) end
  return string.format("%d:%d:%d", refused, 500 * 20000 - sum, largest)
end
print(main(tonumber(arg[1])))
