// The best value of N items that fits a capacity of 20,000, by dynamic programming.
const CAPACITY = 20000;
function main(n) {
  const items = [];
  let x = 1;
  for (let i = 0; i < n; i++) {
    x = x * 48271 % 2147483647;
    items.push({ weight: x % 400 + 20, value: x % 997 });
  }
  const best = new Array(CAPACITY + 1).fill(0);
  for (const item of items) {
    for (let room = CAPACITY; room >= item.weight; room--) {
      const taken = best[room - item.weight] + item.value;
      if (taken > best[room]) best[room] = taken;
    }
  }
  return best[CAPACITY];
}
console.log(String(main(Number(process.argv[2]))));
