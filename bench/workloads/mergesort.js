// Sorts N numbers with a merge sort written by hand; gives a hash of the result.
function sorted(xs) {
  if (xs.length < 2) return xs;
  const half = xs.length >> 1, left = sorted(xs.slice(0, half)), right = sorted(xs.slice(half));
  const merged = [];
  let i = 0, j = 0;
  while (i < left.length && j < right.length) merged.push(left[i] <= right[j] ? left[i++] : right[j++]);
  return merged.concat(left.slice(i), right.slice(j));
}
function main(n) {
  const numbers = Array.from({ length: n }, (_, i) => i * i % 1000003);
  return sorted(numbers).reduce((hash, x) => (hash * 31 + x) % 1000000007, 0);
}
console.log(String(main(Number(process.argv[2]))));
