// Checks N orders with defs that raise, one in five of them, and counts the kinds that are caught.
function checkCount(count) {
  if (count > 8) throw { kind: "TooMany", message: `${count} is more than 8` };
  return count;
}
function price(order) {
  if (order.cents < 100) throw { kind: "TooCheap", message: `it costs ${order.cents}` };
  return checkCount(order.count) * order.cents;
}
function main(n) {
  let total = 0;
  const refused = { TooMany: 0, TooCheap: 0 };
  for (let i = 0; i < n; i++) {
    try {
      total += price({ count: i % 10, cents: (i * 37) % 1000 });
    } catch (e) {
      refused[e.kind]++;
    }
  }
  return `${total}:${refused.TooMany}:${refused.TooCheap}`;
}
console.log(String(main(Number(process.argv[2]))));
