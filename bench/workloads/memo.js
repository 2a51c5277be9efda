// The Collatz chain lengths of 1 to N, remembered in a table keyed by number; gives longest:entries.
function main(count) {
  const known = new Map([[1, 1]]);
  let longest = 0;
  for (let start = 1; start <= count; start++) {
    const path = [];
    let n = start;
    while (!known.has(n)) {
      path.push(n);
      n = n % 2 === 0 ? n / 2 : 3 * n + 1;
    }
    let length = known.get(n);
    for (const m of path.reverse()) known.set(m, ++length);
    longest = Math.max(longest, length);
  }
  return `${longest}:${known.size}`;
}
console.log(String(main(Number(process.argv[2]))));
