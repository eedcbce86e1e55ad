"""Solves the wave equation in the unit cube, whose walls are held at zero, by leapfrog steps.

The size is the number of points inside the cube along each axis. The result is held against the
exact standing wave, and the scheme must conserve its energy.
"""

from __future__ import annotations

import numpy as np
from harness import Harness, check, parser

import warpwright as lp

INSIDE = "{[i, j, k]: 1 <= i, j, k <= n}"
FIELDS = lp.GlobalArg("now, other", np.float64, shape="n + 2, n + 2, n + 2")
#: The time step over the grid's spacing. The scheme is stable below the root of 1/3.
COURANT = 0.5
LAPLACE = """
    laplace := (now[i - 1, j, k] + now[i + 1, j, k] + now[i, j - 1, k] + now[i, j + 1, k]
                + now[i, j, k - 1] + now[i, j, k + 1] - 6*now[i, j, k])
"""


def step_kernel() -> lp.TranslationUnit:
    """Replaces the field of one step ago, in `other`, with that of one step ahead."""
    body = f"other[i, j, k] = 2*now[i, j, k] - other[i, j, k] + {COURANT**2}*laplace"
    return lp.make_kernel(INSIDE, LAPLACE + body, [FIELDS, ...], name="leapfrog")


def energy_kernel() -> lp.TranslationUnit:
    """The kinetic and potential energy between two neighbouring steps, up to a factor."""
    body = f"""energy = sum([i, j, k],
        (now[i, j, k] - other[i, j, k])**2 - {COURANT**2}*other[i, j, k]*laplace)"""
    return lp.make_kernel(INSIDE, LAPLACE + body, [FIELDS, ...], name="total_energy")


def standing_wave(n: int, time: float) -> np.ndarray:
    """The lowest mode of the cube, walls included."""
    profile = np.pad(np.sin(np.pi * np.arange(1, n + 1) / (n + 1)), 1)
    return np.cos(np.sqrt(3) * np.pi * time) * lp.einsum("i,j,k", profile, profile, profile)


def main() -> None:
    options = parser(__doc__, size=63).parse_args()
    run, n = Harness(options), options.size
    spacing = 1 / (n + 1)
    time_step = COURANT * spacing
    steps = round(1 / time_step)

    step = run.schedule(step_kernel(), {"n": n})
    measure = run.schedule(energy_kernel(), {"n": n})
    now, other = run.put(standing_wave(n, 0)), run.put(standing_wave(n, -time_step))

    def energy() -> float:
        _, (total,) = measure(now=now, other=other)
        return float(run.get(total))

    at_first = energy()
    with run.traced():
        for _ in range(steps):
            step(now=now, other=other)
            now, other = other, now

    # The scheme is of second order: the phase drifts by (√3 π)³ h²/144 in a unit of time.
    error = np.abs(run.get(now) - standing_wave(n, steps * time_step)).max()
    check(f"error after {steps} steps", error, (np.sqrt(3) * np.pi) ** 3 * spacing**2 / 144)
    check("change of energy", abs(energy() / at_first - 1), 1e-10)


if __name__ == "__main__":
    main()
