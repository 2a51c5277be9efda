// Joins N random pairs with union-find, through defs that return the forest; gives the sum of its set counts.
function root(parents, at) {
  while (parents[at] !== at) at = parents[at];
  return at;
}
function join(forest, a, b) {
  let big = root(forest.parents, a), small = root(forest.parents, b);
  if (big === small) return;
  if (forest.sizes[big] < forest.sizes[small]) [big, small] = [small, big];
  forest.parents[small] = big;
  forest.sizes[big] += forest.sizes[small];
  forest.sets--;
}
function main(pairs) {
  const n = Math.floor(pairs / 10);
  const forest = { parents: Array.from({ length: n }, (_, i) => i), sizes: new Array(n).fill(1), sets: n };
  let x = 1, total = 0;
  for (let i = 0; i < pairs; i++) {
    x = x * 48271 % 2147483647;
    join(forest, x % n, Math.floor(x / 7) % n);
    total += forest.sets;
  }
  return total;
}
console.log(String(main(Number(process.argv[2]))));
