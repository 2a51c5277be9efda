// The ways to place N queens, by backtracking over a list of columns.
const isSafe = (columns, column) => columns.every((c, r) => c !== column && Math.abs(c - column) !== columns.length - r);
function ways(columns, n) {
  if (columns.length === n) return 1;
  let total = 0;
  for (let column = 0; column < n; column++) {
    if (isSafe(columns, column)) {
      columns.push(column);
      total += ways(columns, n);
      columns.pop();
    }
  }
  return total;
}
const main = (n) => ways([], n);
console.log(String(main(Number(process.argv[2]))));
