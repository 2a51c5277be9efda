// Joins N sales to their products, groups them by region and category, and ranks the groups; gives groups:best:its revenue.
function main(n) {
  const products = Array.from({ length: 2000 }, (_, i) => ({ sku: `p${i}`, category: `cat${i % 37}`, cents: 100 + i * 7 % 900 }));
  const bySku = new Map(products.map((p) => [p.sku, p]));
  const regions = ["north", "south", "east", "west"];
  const sales = [];
  let x = 1;
  for (let i = 0; i < n; i++) {
    x = x * 48271 % 2147483647;
    sales.push({ sku: products[x % 2000].sku, region: regions[x % 11 % 4], qty: x % 9 });
  }
  const lines = sales.filter((s) => s.qty > 0).map((s) => {
    const product = bySku.get(s.sku);
    return { key: `${s.region}/${product.category}`, cents: s.qty * product.cents };
  });
  const groups = new Map();
  for (const line of lines) {
    const group = groups.get(line.key);
    if (group) group.push(line);
    else groups.set(line.key, [line]);
  }
  const ranked = [...groups].map(([key, group]) => ({ key, cents: group.reduce((sum, l) => sum + l.cents, 0) }));
  ranked.sort((a, b) => b.cents - a.cents || (a.key < b.key ? -1 : 1));
  return `${ranked.length}:${ranked[0].key}:${ranked[0].cents}`;
}
console.log(String(main(Number(process.argv[2]))));
