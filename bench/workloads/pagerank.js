// Sixty rounds of PageRank over a random graph of N pages; gives the top rank, times a billion.
function main(n) {
  const links = [];
  let x = 1;
  for (let page = 0; page < n; page++) {
    const targets = [];
    for (let k = 0; k < 1 + page % 15; k++) {
      x = x * 48271 % 2147483647;
      targets.push(x % (x % n + 1));
    }
    links.push(targets);
  }
  let rank = new Array(n).fill(1 / n);
  for (let round = 0; round < 60; round++) {
    const next = new Array(n).fill(0.15 / n);
    for (let page = 0; page < n; page++) {
      const share = 0.85 * rank[page] / links[page].length;
      for (const target of links[page]) next[target] += share;
    }
    rank = next;
  }
  return Math.floor(rank.reduce((a, b) => Math.max(a, b)) * 1000000000);
}
console.log(String(main(Number(process.argv[2]))));
