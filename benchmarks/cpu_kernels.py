"""The stencils, reductions and contractions of cpu.py: each as a formula, and for three peers.

numba gets parallel loops in their best order, with and without fast-math. Halide gets both of its
CPU autoschedulers, and its axes are numpy's in reverse.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import halide as hl
import numpy as np
from numba import prange

X, Y, Z = hl.Var("x"), hl.Var("y"), hl.Var("z")


@dataclass
class Case:
    """The peers take the inputs in the order of `shapes`; numba takes the output last."""

    domain: str
    body: str
    dtype: Any
    shapes: dict[str, tuple[int, ...]]
    numpy: Callable[..., Any]
    numba: Callable[..., None]
    halide: Callable[..., hl.Func]


def with_halide(
    case: Case, inputs: list[Any], out: Any, threads: int
) -> list[Callable[[], object]]:
    """A call that fills `out`, from each autoscheduler."""
    target, calls = hl.get_host_target(), []
    for scheduler in ("Adams2019", "Mullapudi2016"):
        library = Path(hl.install_dir()).glob(f"lib*/libautoschedule_{scheduler.lower()}.so")
        hl.load_plugin(str(next(library)))
        result = case.halide(*map(hl.Buffer, inputs))
        result.set_estimates([(0, length) for length in reversed(out.shape)])
        pipeline = hl.Pipeline(result)
        pipeline.apply_autoscheduler(
            target, hl.AutoschedulerParams(scheduler, {"parallelism": str(threads)})
        )
        calls.append(partial(pipeline.compile_to_callable([], target), hl.Buffer(out)))
    return calls


def func(variables: Any, value: Any) -> hl.Func:
    defined = hl.Func()
    defined[variables] = value
    return defined


def summed(variables: Any, term: Any) -> hl.Func:
    total = func(variables, hl.f32(0))
    total[variables] += term
    return total


def laplace_numpy(u: Any) -> Any:
    inner = u[1:-1, 1:-1]
    planes, rows = u[:-2, 1:-1] + u[2:, 1:-1], u[1:-1, :-2] + u[1:-1, 2:]
    return (planes + rows - 6 * inner)[..., 1:-1] + inner[..., :-2] + inner[..., 2:]


def laplace_numba(u: Any, z: Any) -> None:
    for i in prange(z.shape[0]):
        for j in range(z.shape[1]):
            for k in range(z.shape[2]):
                z[i, j, k] = (
                    (u[i, j + 1, k + 1] + u[i + 2, j + 1, k + 1])
                    + (u[i + 1, j, k + 1] + u[i + 1, j + 2, k + 1])
                    + (u[i + 1, j + 1, k] + u[i + 1, j + 1, k + 2])
                    - 6 * u[i + 1, j + 1, k + 1]
                )


def laplace_halide(u: Any) -> hl.Func:
    sides = (0, 1, 1), (2, 1, 1), (1, 0, 1), (1, 2, 1), (1, 1, 0), (1, 1, 2)
    return func(
        (X, Y, Z), sum((u[X + a, Y + b, Z + c] for a, b, c in sides), -6 * u[X + 1, Y + 1, Z + 1])
    )


def filter_numpy(x: Any, w: Any) -> Any:
    rows, columns = x.shape[0] - 4, x.shape[1] - 4
    return sum(w[p, q] * x[p : p + rows, q : q + columns] for p in range(5) for q in range(5))


def filter_numba(x: Any, w: Any, z: Any) -> None:
    for i in prange(z.shape[0]):
        for j in range(z.shape[1]):
            total = np.float32(0)
            for p in range(5):
                for q in range(5):
                    total += w[p, q] * x[i + p, j + q]
            z[i, j] = total


def filter_halide(x: Any, w: Any) -> hl.Func:
    return func((X, Y), sum(w[q, p] * x[X + q, Y + p] for p in range(5) for q in range(5)))


def softmax_numpy(x: Any) -> Any:
    powers = np.exp(x - x.max(axis=1, keepdims=True))
    powers /= powers.sum(axis=1, keepdims=True)
    return powers


def softmax_numba(x: Any, z: Any) -> None:
    for i in prange(x.shape[0]):
        top, total = x[i].max(), np.float32(0)
        for j in range(x.shape[1]):
            z[i, j] = np.exp(x[i, j] - top)
            total += z[i, j]
        for j in range(x.shape[1]):
            z[i, j] /= total


def softmax_halide(x: Any) -> hl.Func:
    r = hl.RDom([(0, x.width())])
    top = func(Y, hl.f32(-np.inf))
    top[Y] = hl.max(top[Y], x[r.x, Y])
    powers = func((X, Y), hl.exp(x[X, Y] - top[Y]))
    return func((X, Y), powers[X, Y] / summed(Y, powers[r.x, Y])[Y])


def potential_numpy(x: Any, y: Any, q: Any) -> Any:
    return 1 / np.sqrt((x[:, None] - x) ** 2 + (y[:, None] - y) ** 2 + np.float32(0.25)) @ q


def potential_numba(x: Any, y: Any, q: Any, z: Any) -> None:
    for i in prange(len(x)):
        total = np.float32(0)
        for j in range(len(x)):
            total += q[j] / np.sqrt((x[i] - x[j]) ** 2 + (y[i] - y[j]) ** 2 + np.float32(0.25))
        z[i] = total


def potential_halide(x: Any, y: Any, q: Any) -> hl.Func:
    r = hl.RDom([(0, x.width())])
    dx, dy = x[X] - x[r.x], y[X] - y[r.x]
    return func(X, summed(X, q[r.x] / hl.sqrt(dx * dx + dy * dy + hl.f32(0.25)))[X])


def distances_numba(x: Any, y: Any, z: Any) -> None:
    for i in prange(x.shape[0]):
        for j in range(y.shape[0]):
            total = np.float32(0)
            for k in range(x.shape[1]):
                total += abs(x[i, k] - y[j, k])
            z[i, j] = total


def distances_halide(x: Any, y: Any) -> hl.Func:
    r = hl.RDom([(0, x.width())])
    return func((X, Y), summed((X, Y), hl.abs(x[r.x, Y] - y[r.x, X]))[X, Y])


def wave_numpy(u: Any, old: Any, v: Any) -> Any:
    near = u[1:-3, 2:-2] + u[3:-1, 2:-2] + u[2:-2, 1:-3] + u[2:-2, 3:-1]
    far = u[:-4, 2:-2] + u[4:, 2:-2] + u[2:-2, :-4] + u[2:-2, 4:]
    return 2 * u[2:-2, 2:-2] - old + v * (16 * near - far - 60 * u[2:-2, 2:-2])


def wave_numba(u: Any, old: Any, v: Any, z: Any) -> None:
    two, sixteen, sixty = np.float32(2), np.float32(16), np.float32(60)
    for i in prange(z.shape[0]):
        for j in range(z.shape[1]):
            near = u[i + 1, j + 2] + u[i + 3, j + 2] + u[i + 2, j + 1] + u[i + 2, j + 3]
            far = u[i, j + 2] + u[i + 4, j + 2] + u[i + 2, j] + u[i + 2, j + 4]
            here = u[i + 2, j + 2]
            z[i, j] = two * here - old[i, j] + v[i, j] * (sixteen * near - far - sixty * here)


def wave_halide(u: Any, old: Any, v: Any) -> hl.Func:
    def ring(r: int) -> Any:
        return u[X + 2 - r, Y + 2] + u[X + 2 + r, Y + 2] + u[X + 2, Y + 2 - r] + u[X + 2, Y + 2 + r]

    here = u[X + 2, Y + 2]
    return func((X, Y), 2 * here - old[X, Y] + v[X, Y] * (16 * ring(1) - ring(2) - 60 * here))


def dilate_numpy(x: Any) -> Any:
    rows = np.maximum(np.maximum(x[:-2], x[1:-1]), x[2:])
    return np.maximum(np.maximum(rows[:, :-2], rows[:, 1:-1]), rows[:, 2:])


def dilate_numba(x: Any, z: Any) -> None:
    for i in prange(z.shape[0]):
        for j in range(z.shape[1]):
            top = x[i, j]
            for p in range(3):
                for q in range(3):
                    top = max(top, x[i + p, j + q])
            z[i, j] = top


def dilate_halide(x: Any) -> hl.Func:
    return func((X, Y), hl.max(*(x[X + q, Y + p] for p in range(3) for q in range(3))))


def logsumexp_numpy(x: Any) -> Any:
    top = x.max(axis=0)
    return top + np.log(np.exp(x - top).sum(axis=0))


def logsumexp_numba(x: Any, z: Any) -> None:
    for strip in prange(x.shape[1] // 250):
        part = x[:, 250 * strip : 250 * (strip + 1)]
        top, total = part[0].copy(), np.zeros(250, x.dtype)
        for i in range(len(x)):
            for j in range(250):
                top[j] = max(top[j], part[i, j])
        for i in range(len(x)):
            for j in range(250):
                total[j] += np.exp(part[i, j] - top[j])
        z[250 * strip : 250 * (strip + 1)] = top + np.log(total)


def logsumexp_halide(x: Any) -> hl.Func:
    r = hl.RDom([(0, x.height())])
    top = func(X, hl.cast(x.type(), -np.inf))
    top[X] = hl.max(top[X], x[X, r.x])
    return func(X, top[X] + hl.log(summed(X, hl.exp(x[X, r.x] - top[X]))[X]))


def gram_numpy(x: Any, y: Any) -> Any:
    z = x @ y.T
    z *= -0.125
    return np.exp(z, out=z)


def gram_numba(x: Any, y: Any, z: Any) -> None:
    for i in prange(x.shape[0]):
        for j in range(y.shape[0]):
            total = np.float32(0)
            for k in range(x.shape[1]):
                total += x[i, k] * y[j, k]
            z[i, j] = np.exp(np.float32(-0.125) * total)


def gram_halide(x: Any, y: Any) -> hl.Func:
    r = hl.RDom([(0, x.width())])
    return func((X, Y), hl.exp(hl.f32(-0.125) * summed((X, Y), x[r.x, Y] * y[r.x, X])[X, Y]))


def element_numba(d: Any, u: Any, g: Any, z: Any) -> None:
    for e in prange(len(u)):
        for i in range(8):
            for j in range(8):
                for k in range(8):
                    total = 0.0
                    for r in range(8):
                        total += d[j, r] * u[e, i, r, k]
                    z[e, i, j, k] = g[e, i, j, k] * total


def element_halide(d: Any, u: Any, g: Any) -> hl.Func:
    at = X, Y, Z, hl.Var("e")
    return func(at, g[at] * sum(d[r, Y] * u[X, r, Z, at[3]] for r in range(8)))


#: The recipes were written with these among their examples.
SEEN = {
    "laplace": Case(
        "{[i, j, k]: 0 <= i, j, k < n}",
        "z[i, j, k] = (u[i, j+1, k+1] + u[i+2, j+1, k+1] + u[i+1, j, k+1] + u[i+1, j+2, k+1]"
        " + u[i+1, j+1, k] + u[i+1, j+1, k+2] - 6*u[i+1, j+1, k+1])",
        np.float64,
        {"u": (202, 202, 202)},
        laplace_numpy,
        laplace_numba,
        laplace_halide,
    ),
    "filter": Case(
        "{[i, j, p, q]: 0 <= i < m and 0 <= j < n and 0 <= p, q < 5}",
        "z[i, j] = sum((p, q), w[p, q]*x[i + p, j + q])",
        np.float32,
        {"x": (1084, 1924), "w": (5, 5)},
        filter_numpy,
        filter_numba,
        filter_halide,
    ),
    "softmax": Case(
        "{[i, j, k, l]: 0 <= i < m and 0 <= j, k, l < n}",
        """
        <> top = max(j, x[i, j])
        <> total = sum(k, exp(x[i, k] - top))
        z[i, l] = exp(x[i, l] - top) / total
        """,
        np.float32,
        {"x": (2000, 1000)},
        softmax_numpy,
        softmax_numba,
        softmax_halide,
    ),
    "potential": Case(
        "{[i, j]: 0 <= i, j < n}",
        "z[i] = sum(j, q[j] / sqrt((x[i] - x[j])**2 + (y[i] - y[j])**2 + 0.25))",
        np.float32,
        {"x": (3000,), "y": (3000,), "q": (3000,)},
        potential_numpy,
        potential_numba,
        potential_halide,
    ),
    "distances": Case(
        "{[i, j, k]: 0 <= i < m and 0 <= j < n and 0 <= k < p}",
        "z[i, j] = sum(k, abs(x[i, k] - y[j, k]))",
        np.float32,
        {"x": (500, 128), "y": (400, 128)},
        lambda x, y: abs(x[:, None] - y).sum(axis=2),
        distances_numba,
        distances_halide,
    ),
}

#: These were chosen after the recipes were written, and before any of them was timed.
UNSEEN = {
    "wave": Case(
        "{[i, j]: 0 <= i < m and 0 <= j < n}",
        """
        <> near = u[i+1, j+2] + u[i+3, j+2] + u[i+2, j+1] + u[i+2, j+3]
        <> far = u[i, j+2] + u[i+4, j+2] + u[i+2, j] + u[i+2, j+4]
        z[i, j] = 2*u[i+2, j+2] - old[i, j] + v[i, j]*(16*near - far - 60*u[i+2, j+2])
        """,
        np.float32,
        {"u": (1004, 1004), "old": (1000, 1000), "v": (1000, 1000)},
        wave_numpy,
        wave_numba,
        wave_halide,
    ),
    "dilate": Case(
        "{[i, j, p, q]: 0 <= i < m and 0 <= j < n and 0 <= p, q < 3}",
        "z[i, j] = max((p, q), x[i + p, j + q])",
        np.float32,
        {"x": (722, 1282)},
        dilate_numpy,
        dilate_numba,
        dilate_halide,
    ),
    "logsumexp": Case(
        "{[j, i, k]: 0 <= j < n and 0 <= i, k < m}",
        """
        <> top = max(i, x[i, j])
        z[j] = top + log(sum(k, exp(x[k, j] - top)))
        """,
        np.float32,
        {"x": (2000, 1000)},
        logsumexp_numpy,
        logsumexp_numba,
        logsumexp_halide,
    ),
    "gram": Case(
        "{[i, j, k]: 0 <= i < m and 0 <= j < n and 0 <= k < p}",
        "z[i, j] = exp(-0.125*sum(k, x[i, k]*y[j, k]))",
        np.float32,
        {"x": (1500, 32), "y": (1200, 32)},
        gram_numpy,
        gram_numba,
        gram_halide,
    ),
    "element": Case(
        "{[e, i, j, k, r]: 0 <= e < n and 0 <= i, j, k, r < 8}",
        "z[e, i, j, k] = g[e, i, j, k]*sum(r, d[j, r]*u[e, i, r, k])",
        np.float64,
        {"d": (8, 8), "u": (1000, 8, 8, 8), "g": (1000, 8, 8, 8)},
        lambda d, u, g: g * (d @ u),
        element_numba,
        element_halide,
    ),
}

CASES = SEEN | UNSEEN
