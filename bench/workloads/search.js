// Inserts N keys into a binary search tree, one call for each level; gives its height.
function inserted(tree, key) {
  if (tree === null) return { key, left: null, right: null };
  if (key < tree.key) tree.left = inserted(tree.left, key);
  else tree.right = inserted(tree.right, key);
  return tree;
}
const height = (tree) => tree === null ? 0 : 1 + Math.max(height(tree.left), height(tree.right));
function main(n) {
  let tree = null, x = 1;
  for (let i = 0; i < n; i++) {
    x = x * 48271 % 2147483647;
    tree = inserted(tree, x);
  }
  return height(tree);
}
console.log(String(main(Number(process.argv[2]))));
