// Multiplies two N x N matrices of floats; gives the trace of the product.
function product(a, b) {
  const n = a.length, rows = [];
  for (let i = 0; i < n; i++) {
    const row = [];
    for (let j = 0; j < n; j++) {
      let total = 0;
      for (let k = 0; k < n; k++) total += a[i][k] * b[k][j];
      row.push(total);
    }
    rows.push(row);
  }
  return rows;
}
function main(n) {
  const matrix = (cell) => Array.from({ length: n }, (_, i) => Array.from({ length: n }, (_, j) => cell(i, j)));
  const rows = product(matrix((i, j) => i * j % 7 / 4), matrix((i, j) => (i + j) % 5 / 2));
  return Math.floor(rows.reduce((trace, row, i) => trace + row[i], 0));
}
console.log(String(main(Number(process.argv[2]))));
