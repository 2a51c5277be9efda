// Breadth-first search over an N x N grid with random walls; gives reached:sum of distances.
const STEPS = [[0, 1], [1, 0], [0, -1], [-1, 0]];
function main(n) {
  const walls = [];
  let x = 1;
  for (let r = 0; r < n; r++) {
    const row = [];
    for (let c = 0; c < n; c++) {
      x = x * 48271 % 2147483647;
      row.push(r > 0 && x % 4 === 0);
    }
    walls.push(row);
  }
  const distance = Array.from({ length: n }, () => new Array(n).fill(-1));
  distance[0][0] = 0;
  const queue = [[0, 0]];
  let head = 0, total = 0;
  while (head < queue.length) {
    const [r, c] = queue[head++];
    total += distance[r][c];
    for (const [dr, dc] of STEPS) {
      const nr = r + dr, nc = c + dc;
      if (nr >= 0 && nr < n && nc >= 0 && nc < n && !walls[nr][nc] && distance[nr][nc] < 0) {
        distance[nr][nc] = distance[r][c] + 1;
        queue.push([nr, nc]);
      }
    }
  }
  return `${head}:${total}`;
}
console.log(String(main(Number(process.argv[2]))));
