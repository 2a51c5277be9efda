// Prices N carts under types and conditions, which the peers check too; gives the takings.
function check(holds) {
  if (!holds) throw new Error("a contract is broken");
}
const isLine = (line) => typeof line.sku === "string" && Number.isInteger(line.qty) && Number.isInteger(line.cents);
function lineTotal(line) {
  check(isLine(line) && line.qty > 0 && line.cents >= 0);
  const full = line.qty * line.cents;
  const result = line.qty >= 10 ? full - Math.floor(full / 20) : full;
  check(Number.isInteger(result) && result >= 0 && result <= line.qty * line.cents);
  return result;
}
function cartTotal(cart) {
  check(Array.isArray(cart.lines) && cart.lines.every(isLine) && (cart.tier === "basic" || cart.tier === "gold"));
  check(cart.lines.length > 0);
  const goods = cart.lines.reduce((sum, line) => sum + lineTotal(line), 0);
  const result = cart.tier === "gold" || goods > 5000 ? goods : goods + 499;
  check(Number.isInteger(result) && result >= 0);
  return result;
}
function main(n) {
  const skus = Array.from({ length: 100 }, (_, i) => `sku${i}`);
  let takings = 0, x = 1;
  for (let i = 0; i < n; i++) {
    const lines = [];
    for (let k = 0; k < 1 + i % 4; k++) {
      x = x * 48271 % 2147483647;
      lines.push({ sku: skus[x % 100], qty: x % 13 + 1, cents: x % 700 });
    }
    takings += cartTotal({ lines, tier: i % 5 === 0 ? "gold" : "basic" });
  }
  return takings;
}
console.log(String(main(Number(process.argv[2]))));
