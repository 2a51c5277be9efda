// N generations of the Game of Life on a 100 x 100 torus; gives the living cells.
const SIZE = 100;
function neighbours(grid, r, c) {
  let count = 0;
  for (let dr = -1; dr <= 1; dr++) {
    for (let dc = -1; dc <= 1; dc++) {
      if (dr !== 0 || dc !== 0) count += grid[(r + dr + SIZE) % SIZE][(c + dc + SIZE) % SIZE];
    }
  }
  return count;
}
function step(grid) {
  const next = [];
  for (let r = 0; r < SIZE; r++) {
    const row = [];
    for (let c = 0; c < SIZE; c++) {
      const around = neighbours(grid, r, c);
      row.push(around === 3 || (around === 2 && grid[r][c] === 1) ? 1 : 0);
    }
    next.push(row);
  }
  return next;
}
function main(n) {
  let world = Array.from({ length: SIZE }, (_, r) =>
    Array.from({ length: SIZE }, (_, c) => (r * 7919 + c * c * 31) % 101 % 3 === 0 ? 1 : 0));
  for (let generation = 0; generation < n; generation++) world = step(world);
  return world.flat().reduce((a, b) => a + b, 0);
}
console.log(String(main(Number(process.argv[2]))));
