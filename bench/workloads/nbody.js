// Moves eight bodies under gravity for N steps; prints their kinetic energy, times a million.
function advance(bodies, dt) {
  for (let i = 0; i < bodies.length; i++) {
    const a = bodies[i];
    for (let j = i + 1; j < bodies.length; j++) {
      const b = bodies[j];
      const dx = a.x - b.x, dy = a.y - b.y;
      const d2 = dx * dx + dy * dy + 0.5;
      const pull = dt / (d2 * Math.sqrt(d2));
      a.vx -= dx * b.mass * pull;
      a.vy -= dy * b.mass * pull;
      b.vx += dx * a.mass * pull;
      b.vy += dy * a.mass * pull;
    }
  }
  for (const b of bodies) {
    b.x += dt * b.vx;
    b.y += dt * b.vy;
  }
}
function main(n) {
  const bodies = Array.from({ length: 8 }, (_, i) => (
    { x: i * 1.5, y: i * i % 5 * 2.0, vx: 0.0, vy: i * 0.125, mass: 1.0 + i * 0.25 }));
  for (let step = 0; step < n; step++) advance(bodies, 0.0001);
  return String(Math.floor(1000000 * bodies.reduce((e, b) => e + 0.5 * b.mass * (b.vx * b.vx + b.vy * b.vy), 0)));
}
console.log(main(Number(process.argv[2])));
