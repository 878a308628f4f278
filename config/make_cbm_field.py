#!/usr/bin/env python3
"""Prints the map of the cbm-*.toml setups: `config/make_cbm_field.py | zstd -19 > config/cbm-field.csv.zst`."""

import math

Vector = tuple[float, float, float]

# Two opposite poles, which give the field of setup.toml throughout the tracker.
POLE_Y, POLE_Z = 100.0, 40.0
POLE_STRENGTH = 5250.0  # T cm^2
POLE_RADIUS = 45.0  # Inside it, the field falls to nothing at the pole's centre.

# From and to where the field fades; cm. The map ends with the fringe.
FRINGE_X, FRINGE_Y, FRINGE_Z = (100, 140), (75, 100), (115, 180)


def fading(place: float, fringe: tuple[int, int]) -> float:
    share = min(max((place - fringe[0]) / (fringe[1] - fringe[0]), 0), 1)
    return 1 - share**3 * (10 - 15 * share + 6 * share**2)


def pole(distance: float) -> float:
    return 1 / distance if distance > POLE_RADIUS else (3 - (distance / POLE_RADIUS) ** 2) / (2 * POLE_RADIUS)


def potential(point: Vector) -> float:
    """It fades along z, and not the field itself, so that the fringe has no curl and focuses as a real one does."""
    poles = pole(math.dist(point, (0, -POLE_Y, POLE_Z))) - pole(math.dist(point, (0, POLE_Y, POLE_Z)))
    return POLE_STRENGTH * poles * fading(point[2], FRINGE_Z)


def field(x: float, y: float, z: float) -> list[float]:
    step = 1e-3
    sides = fading(abs(x), FRINGE_X) * fading(abs(y), FRINGE_Y)
    return [
        sides * (potential((x - a, y - b, z - c)) - potential((x + a, y + b, z + c))) / (2 * step)
        for a, b, c in ((step, 0, 0), (0, step, 0), (0, 0, step))
    ]


def main() -> None:
    print("x,y,z,bx,by,bz")
    for x in range(-FRINGE_X[1], FRINGE_X[1] + 1, 10):
        for y in range(-FRINGE_Y[1], FRINGE_Y[1] + 1, 5):
            for z in range(-5, FRINGE_Z[1] + 1, 5):
                print(x, y, z, *(f"{round(value, 4) + 0:g}" for value in field(x, y, z)), sep=",")


if __name__ == "__main__":
    main()
