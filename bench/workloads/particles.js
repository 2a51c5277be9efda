// Moves 1,000 bouncing particles for N steps, with small vector records; gives their summed height, times 1,000.
const plus = (a, b) => ({ x: a.x + b.x, y: a.y + b.y });
const times = (a, k) => ({ x: a.x * k, y: a.y * k });
function moved(p, dt) {
  const velocity = plus(p.velocity, times({ x: 0, y: -9.8 }, dt));
  const position = plus(p.position, times(velocity, dt));
  if (position.y < 0) {
    return { position: { x: position.x, y: -position.y }, velocity: { x: velocity.x, y: -0.9 * velocity.y } };
  }
  return { position, velocity };
}
function main(n) {
  let particles = Array.from({ length: 1000 }, (_, i) => ({ position: { x: 0, y: 1 + i % 50 }, velocity: { x: i * 0.01, y: 0 } }));
  for (let step = 0; step < n; step++) particles = particles.map((p) => moved(p, 0.01));
  return Math.floor(1000 * particles.reduce((sum, p) => sum + p.position.y, 0));
}
console.log(String(main(Number(process.argv[2]))));
