// Applies N typed transfers to 500 accounts, checking what the contracts do; prints refused:fees:largest balance.
const assert = require("node:assert");
const isAccount = (a) =>
  typeof a.id === "string" && Number.isInteger(a.cents) && (a.tier === "basic" || a.tier === "gold");
const isTransfer = (t) =>
  typeof t.from === "string" && typeof t.to === "string" && Number.isInteger(t.cents) &&
  (t.memo == null || typeof t.memo === "string");
function fee(account, cents) {
  assert(isAccount(account) && Number.isInteger(cents) && cents > 0);
  const result = account.tier === "gold" ? 0 : Math.floor(cents / 1000);
  assert(Number.isInteger(result) && result >= 0 && result <= cents);
  return result;
}
function debit(account, transfer) {
  assert(isAccount(account) && isTransfer(transfer) && account.id === transfer.from);
  const due = transfer.cents + fee(account, transfer.cents);
  if (due > account.cents) return { error: `${account.id} lacks ${due - account.cents} cents` };
  const value = { ...account, cents: account.cents - due };
  assert(isAccount(value) && value.cents >= 0);
  return { value };
}
function main(n) {
  const ids = Array.from({ length: 500 }, (_, i) => `acct${i}`);
  const accounts = new Map(ids.map((id, i) => [id, { id, cents: 20000, tier: i % 4 === 0 ? "gold" : "basic" }]));
  let refused = 0, x = 1;
  for (let i = 0; i < n; i++) {
    x = x * 48271 % 2147483647;
    const t = { from: ids[x % 500], to: ids[x % 499], cents: x % 4001 + 1 };
    const r = debit(accounts.get(t.from), t);
    if (r.error) {
      refused++;
    } else {
      accounts.set(t.from, r.value);
      accounts.get(t.to).cents += t.cents;
    }
  }
  const balances = [...accounts.values()].map((a) => a.cents);
  return `${refused}:${500 * 20000 - balances.reduce((a, b) => a + b)}:${Math.max(...balances)}`;
}
console.log(main(Number(process.argv[2])));
