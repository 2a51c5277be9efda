// A random walk of N steps that counts its visits in a table keyed by "x,y"; gives places:most visits.
const MOVES = [[1, 0], [0, 1], [-1, 0], [0, -1]];
function main(n) {
  let [x, y, seed] = [0, 0, 1];
  const visits = new Map();
  for (let step = 0; step < n; step++) {
    seed = (seed * 16807) % 2147483647;
    const [dx, dy] = MOVES[Math.floor(seed / 1000) % 4];
    x += dx;
    y += dy;
    const place = `${x},${y}`;
    visits.set(place, (visits.get(place) ?? 0) + 1);
  }
  return `${visits.size}:${[...visits.values()].reduce((a, b) => Math.max(a, b), 0)}`;
}
console.log(String(main(Number(process.argv[2]))));
