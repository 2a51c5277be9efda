# Moves eight bodies under gravity for N steps; prints their kinetic energy, times a million.
import sys
from dataclasses import dataclass
from itertools import combinations
from math import floor, sqrt


@dataclass(slots=True)
class Body:
    x: float
    y: float
    vx: float
    vy: float
    mass: float


def advance(bodies, dt):
    for a, b in combinations(bodies, 2):
        dx, dy = a.x - b.x, a.y - b.y
        d2 = dx * dx + dy * dy + 0.5
        pull = dt / (d2 * sqrt(d2))
        a.vx -= dx * b.mass * pull
        a.vy -= dy * b.mass * pull
        b.vx += dx * a.mass * pull
        b.vy += dy * a.mass * pull
    for b in bodies:
        b.x += dt * b.vx
        b.y += dt * b.vy


def main(n):
    bodies = [Body(i * 1.5, i * i % 5 * 2.0, 0.0, i * 0.125, 1.0 + i * 0.25) for i in range(8)]
    for _ in range(n):
        advance(bodies, 0.0001)
    return floor(1000000 * sum(0.5 * b.mass * (b.vx * b.vx + b.vy * b.vy) for b in bodies))


print(main(int(sys.argv[1])))
