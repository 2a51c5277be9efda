// Puts N words in a trie of nested tables, and counts those that start with each of N prefixes.
function word(i) {
  let text = "";
  for (let n = (i * 7919) % 1000003; n > 0; n = Math.floor(n / 8)) text += String.fromCharCode(97 + (n % 8));
  return text;
}
function insert(node, text, at) {
  node.count++;
  if (at < text.length) insert((node.next[text[at]] ??= { count: 0, next: {} }), text, at + 1);
}
function main(n) {
  const root = { count: 0, next: {} };
  for (let i = 0; i < n; i++) insert(root, word(i), 0);
  let total = 0;
  for (let i = 0; i < n; i++) {
    let node = root;
    for (const letter of word(i * 3).slice(0, 4)) node = node?.next[letter];
    total += node?.count ?? 0;
  }
  return total;
}
console.log(String(main(Number(process.argv[2]))));
