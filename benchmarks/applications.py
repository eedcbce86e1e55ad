"""Ten kernels from applications, each as a plain formula, as array operations and as numba's loops.

They were chosen without a look at the recipes. cpu.py and applications_gpu.py time them. The array
operations take numpy or CuPy as `xp`. The loops take the inputs in order, and then the output `z`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from measure import random

import warpwright as lp

try:
    from numba import prange
except ImportError:  # A GPU needs no loops.
    prange = range

Arrays = dict[str, Any]
f32, f64, i32 = np.float32, np.float64, np.int32


@dataclass(frozen=True)
class Application:
    domain: str
    body: str
    #: The inputs by name, for a problem that is so many times as large as the CPU's.
    inputs: Callable[[int], Arrays]
    array_operations: Callable[..., Any]
    loops: Callable[..., None]
    #: The arguments that cannot be inferred.
    declared: Sequence[Any] = ()
    #: The share of results that rounding may change altogether, where it decides a comparison.
    outliers: float = 0

    def kernel(self) -> Any:
        return lp.make_kernel(self.domain, self.body, [*self.declared, ...], seq_dependencies=True)


# A sparse matrix in the ELL format, from a 27-point stencil, times a vector.


def sparse_inputs(scale: int) -> Arrays:
    n, steps = 50_021 * scale, (-1, 0, 1)
    offsets = np.array([1369 * a + 37 * b + c for a in steps for b in steps for c in steps], i32)
    columns = (offsets[:, None] + np.arange(n, dtype=i32)) % i32(n)
    return {"entries": random(f64, 27, n), "columns": columns, "x": random(f64, n, seed=1)}


def sparse_loops(entries: Any, columns: Any, x: Any, z: Any) -> None:
    for i in prange(len(z)):
        total = 0.0
        for k in range(len(entries)):
            total += entries[k, i] * x[columns[k, i]]
        z[i] = total


SPARSE = Application(
    "{[i, k]: 0 <= i < n and 0 <= k < width}",
    "z[i] = sum(k, entries[k, i]*x[columns[k, i]])",
    sparse_inputs,
    lambda _, entries, columns, x: (entries * x[columns]).sum(axis=0),
    sparse_loops,
    [lp.GlobalArg("x", shape="n")],
)

# One step of a lattice-Boltzmann fluid (D2Q9): stream from the neighbours, then collide.

ACROSS, DOWN = (0, 1, 0, -1, 0, 1, -1, -1, 1), (0, 0, 1, 0, -1, 1, 1, -1, -1)
WEIGHTS = (4 / 9, *[1 / 9] * 4, *[1 / 36] * 4)


def lattice_body() -> str:
    directions = list(enumerate(zip(ACROSS, DOWN, WEIGHTS, strict=True)))
    lines = [f"<> f{q} = f[{q}, i + {1 - y}, j + {1 - x}]" for q, (x, y, _) in directions]
    lines += [
        "<> density = f0 + f1 + f2 + f3 + f4 + f5 + f6 + f7 + f8",
        "<> u = (f1 - f3 + f5 - f6 - f7 + f8) / density",
        "<> v = (f2 - f4 + f5 + f6 - f7 - f8) / density",
        "<> rest = 1 - 1.5*(u*u + v*v)",
    ]
    for q, (x, y, weight) in directions:
        settled = f"{0.75 * weight}*density*(rest + along{q}*(3 + 4.5*along{q}))"
        lines += [f"<> along{q} = {x}*u + {y}*v", f"z[{q}, i, j] = 0.25*f{q} + {settled}"]
    return "\n".join(["for i, j", *lines, "end"])


def lattice_operations(xp: Any, f: Any) -> Any:
    rows, columns = f.shape[1] - 2, f.shape[2] - 2
    moves = enumerate(zip(ACROSS, DOWN, strict=True))
    g = xp.stack([f[q, 1 - y : 1 - y + rows, 1 - x : 1 - x + columns] for q, (x, y) in moves])
    x, y, weights = (xp.array(table, f32)[:, None, None] for table in (ACROSS, DOWN, WEIGHTS))
    density = g.sum(axis=0)
    u, v = (x * g).sum(axis=0) / density, (y * g).sum(axis=0) / density
    along, rest = x * u + y * v, 1 - 1.5 * (u * u + v * v)
    return 0.25 * g + 0.75 * weights * density * (rest + along * (3 + 4.5 * along))


def lattice_loops(f: Any, z: Any) -> None:
    for i in prange(z.shape[1]):
        for j in range(z.shape[2]):
            density, u, v = f32(0), f32(0), f32(0)
            for q in range(9):
                share = f[q, i + 1 - DOWN[q], j + 1 - ACROSS[q]]
                density, u, v = (
                    density + share,
                    u + f32(ACROSS[q]) * share,
                    v + f32(DOWN[q]) * share,
                )
            u, v = u / density, v / density
            rest = f32(1) - f32(1.5) * (u * u + v * v)
            for q in range(9):
                along = f32(ACROSS[q]) * u + f32(DOWN[q]) * v
                settled = density * (rest + along * (f32(3) + f32(4.5) * along))
                share = f[q, i + 1 - DOWN[q], j + 1 - ACROSS[q]]
                z[q, i, j] = f32(0.25) * share + f32(0.75 * WEIGHTS[q]) * settled


LATTICE = Application(
    "{[i, j]: 0 <= i < m and 0 <= j < n}",
    lattice_body(),
    lambda scale: {"f": 1 + random(f32, 9, 301 * scale + 2, 1003)},
    lattice_operations,
    lattice_loops,
    [lp.GlobalArg("z", f32, shape=lp.auto)],
)

# Many tridiagonal systems, one in each row, by the Thomas algorithm.


def tridiagonal_inputs(scale: int) -> Arrays:
    a, b, c, d = (random(f64, 3001 * scale, 127, seed=seed) for seed in range(4))
    return {"a": a, "b": b + 2, "c": c, "d": d}


def tridiagonal_operations(xp: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    ratio, z = xp.empty_like(a.T, order="C"), xp.empty_like(a.T, order="C")
    ratio[0], z[0] = c[:, 0] / b[:, 0], d[:, 0] / b[:, 0]
    for i in range(1, len(z)):
        pivot = b[:, i] - a[:, i] * ratio[i - 1]
        ratio[i], z[i] = c[:, i] / pivot, (d[:, i] - a[:, i] * z[i - 1]) / pivot
    for i in range(len(z) - 2, -1, -1):
        z[i] -= ratio[i] * z[i + 1]
    return z.T


def tridiagonal_loops(a: Any, b: Any, c: Any, d: Any, z: Any) -> None:
    for s in prange(len(z)):
        ratio = np.empty(127)
        ratio[0], z[s, 0] = c[s, 0] / b[s, 0], d[s, 0] / b[s, 0]
        for i in range(1, 127):
            pivot = b[s, i] - a[s, i] * ratio[i - 1]
            ratio[i], z[s, i] = c[s, i] / pivot, (d[s, i] - a[s, i] * z[s, i - 1]) / pivot
        for i in range(125, -1, -1):
            z[s, i] -= ratio[i] * z[s, i + 1]


TRIDIAGONAL = Application(
    "{[s, i, k]: 0 <= s < count and 1 <= i, k < 127}",
    """
    for s
        <> ratio[0] = c[s, 0] / b[s, 0]
        z[s, 0] = d[s, 0] / b[s, 0]
        for i
            <> pivot = b[s, i] - a[s, i]*ratio[i - 1]
            ratio[i] = c[s, i] / pivot
            z[s, i] = (d[s, i] - a[s, i]*z[s, i - 1]) / pivot
        end
        for k
            z[s, 126 - k] = z[s, 126 - k] - ratio[126 - k]*z[s, 127 - k]
        end
    end
    """,
    tridiagonal_inputs,
    tridiagonal_operations,
    tridiagonal_loops,
    [lp.GlobalArg("z", f64, shape="count, 127", is_input=False)],
)

# A convolution layer with a bias and a rectifier, on images by channel, row and column.


def convolution_operations(xp: Any, x: Any, w: Any, bias: Any) -> Any:
    rows, columns = x.shape[2] - 2, x.shape[3] - 2
    windows = [x[:, :, p : p + rows, q : q + columns] for p in range(3) for q in range(3)]
    patches = xp.stack(windows, axis=2).reshape(len(x), -1, rows * columns)
    z = w.reshape(len(w), -1) @ patches
    z += bias[:, None]
    return xp.maximum(z, 0, out=z).reshape(len(x), len(w), rows, columns)


def convolution_loops(x: Any, w: Any, bias: Any, z: Any) -> None:
    for f in prange(z.shape[1]):
        for e in range(len(z)):
            for i in range(z.shape[2]):
                row = z[e, f, i]
                row[:] = bias[f]
                for c in range(x.shape[1]):
                    for j in range(len(row)):
                        total = row[j]
                        for p in range(3):
                            for q in range(3):
                                total += w[f, c, p, q] * x[e, c, i + p, j + q]
                        row[j] = total
                for j in range(len(row)):
                    row[j] = max(row[j], 0)


CONVOLUTION = Application(
    """{[e, f, i, j, c, p, q]: 0 <= e < count and 0 <= f < features and 0 <= i < m and 0 <= j < n
        and 0 <= c < channels and 0 <= p, q < 3}""",
    "z[e, f, i, j] = max(bias[f] + sum((c, p, q), w[f, c, p, q]*x[e, c, i + p, j + q]), 0)",
    lambda scale: {
        "x": random(f32, 2 * scale, 48, 57, 57) - 0.5,
        "w": random(f32, 72, 48, 3, 3, seed=1) - 0.5,
        "bias": random(f32, 72),
    },
    convolution_operations,
    convolution_loops,
)

# The assignment of k-means: the nearest of a few centres to each point.


def nearest_operations(xp: Any, x: Any, centres: Any) -> Any:
    scores = x @ (-2 * centres.T)
    scores += (centres * centres).sum(axis=1)
    return scores.argmin(axis=1).astype(i32)


def nearest_loops(x: Any, centres: Any, z: Any) -> None:
    for i in prange(len(x)):
        least = f32(np.inf)
        for c in range(len(centres)):
            total = f32(0)
            for d in range(x.shape[1]):
                total += (x[i, d] - centres[c, d]) ** 2
            if total < least:
                least, z[i] = total, c


NEAREST = Application(
    "{[i, c, d]: 0 <= i < n and 0 <= c < count and 0 <= d < dimensions}",
    "<> least, z[i] = argmin(c, sum(d, (x[i, d] - centres[c, d])**2), c)",
    lambda scale: {"x": random(f32, 30_011 * scale, 19), "centres": random(f32, 50, 19, seed=1)},
    nearest_operations,
    nearest_loops,
    outliers=1e-4,
)

# A term of coupled-cluster theory, whose summed axes lie between the others.


def tensors_loops(t: Any, v: Any, z: Any) -> None:
    for a in prange(len(z)):
        for b in range(z.shape[1]):
            block = z[a, b]
            block[:] = 0
            for c in range(len(v)):
                for i in range(len(block)):
                    for k in range(t.shape[3]):
                        for j in range(block.shape[1]):
                            block[i, j] += t[a, c, i, k] * v[c, b, k, j]


def tensors_inputs(scale: int) -> Arrays:
    side = round(scale**0.25)
    shape = 37 * side, 37 * side, 11 * side, 11 * side
    return {"t": random(f64, *shape), "v": random(f64, *shape, seed=1)}


TENSORS = Application(
    "{[a, b, i, j, c, k]: 0 <= a, b, c < virtual and 0 <= i, j, k < occupied}",
    "z[a, b, i, j] = sum((c, k), t[a, c, i, k]*v[c, b, k, j])",
    tensors_inputs,
    lambda xp, t, v: xp.tensordot(t, v, ((1, 3), (0, 2))).transpose(0, 2, 1, 3).copy(),
    tensors_loops,
)

# The stiffness matrices of quadratic triangles, from a mesh's vertices and a coefficient.


def stiffness_inputs(scale: int) -> Arrays:
    count = 20_011 * scale
    corners = np.arange(count, dtype=i32)[:, None] + np.array([0, 1, 2], i32)
    strip = np.stack([np.arange(count + 2) / 2, np.arange(count + 2) % 2], axis=1)
    return {
        "points": strip + random(f64, count + 2, 2) / 8,
        "corners": corners,
        "slopes": random(f64, 7, 6, 2, seed=1),
        "kappa": random(f64, count, 7, seed=2),
    }


def stiffness_operations(xp: Any, points: Any, corners: Any, slopes: Any, kappa: Any) -> Any:
    first, second, third = (points[corners[:, corner]] for corner in range(3))
    (ax, ay), (bx, by) = (second - first).T, (third - first).T
    cross = -(ax * bx + ay * by)
    metric = xp.stack([bx * bx + by * by, cross, cross, ax * ax + ay * ay], axis=1)
    factors = kappa[:, :, None] * (metric / abs(ax * by - ay * bx)[:, None])[:, None]
    table = xp.einsum("qir,qjs->qrsij", slopes, slopes)
    return (factors.reshape(-1, 28) @ table.reshape(28, 36)).reshape(-1, 6, 6)


def stiffness_loops(points: Any, corners: Any, slopes: Any, kappa: Any, z: Any) -> None:
    for e in prange(len(z)):
        first, second, third = corners[e, 0], corners[e, 1], corners[e, 2]
        ax, ay = points[second, 0] - points[first, 0], points[second, 1] - points[first, 1]
        bx, by = points[third, 0] - points[first, 0], points[third, 1] - points[first, 1]
        area = abs(ax * by - ay * bx)
        xx, xy, yy = (bx * bx + by * by) / area, -(ax * bx + ay * by) / area, (ax**2 + ay**2) / area
        for i in range(6):
            for j in range(6):
                total = 0.0
                for q in range(7):
                    total += kappa[e, q] * (
                        (xx * slopes[q, i, 0] + xy * slopes[q, i, 1]) * slopes[q, j, 0]
                        + (xy * slopes[q, i, 0] + yy * slopes[q, i, 1]) * slopes[q, j, 1]
                    )
                z[e, i, j] = total


STIFFNESS = Application(
    "{[e, i, j, q]: 0 <= e < count and 0 <= i, j < 6 and 0 <= q < 7}",
    """
    edge(corner, axis) := points[corners[e, corner], axis] - points[corners[e, 0], axis]
    for e
        <> ax = edge(1, 0)
        <> ay = edge(1, 1)
        <> bx = edge(2, 0)
        <> by = edge(2, 1)
        <> area = abs(ax*by - ay*bx)
        <> xx = (bx*bx + by*by) / area
        <> xy = -(ax*bx + ay*by) / area
        <> yy = (ax*ax + ay*ay) / area
        z[e, i, j] = sum(q, kappa[e, q]*(
            (xx*slopes[q, i, 0] + xy*slopes[q, i, 1])*slopes[q, j, 0]
            + (xy*slopes[q, i, 0] + yy*slopes[q, i, 1])*slopes[q, j, 1]))
    end
    """,
    stiffness_inputs,
    stiffness_operations,
    stiffness_loops,
    [lp.GlobalArg("points", shape="vertices, 2")],
)

# A Fourier sum over scattered points, at a few frequencies.


def fourier_inputs(scale: int) -> Arrays:
    n = 10_007 * scale
    strengths = random(f64, n, seed=1) + 1j * random(f64, n, seed=2)
    return {"x": random(f64, n), "strengths": strengths, "w": 40 * random(f64, 61, seed=3)}


def fourier_loops(x: Any, strengths: Any, w: Any, z: Any) -> None:
    for k in prange(len(w)):
        total = 0j
        for j in range(len(x)):
            total += strengths[j] * np.exp(1j * (w[k] * x[j]))
        z[k] = total


FOURIER = Application(
    "{[k, j]: 0 <= k < m and 0 <= j < n}",
    "z[k] = sum(j, strengths[j]*exp(1j*w[k]*x[j]))",
    fourier_inputs,
    lambda xp, x, strengths, w: xp.exp(1j * xp.outer(w, x)) @ strengths,
    fourier_loops,
)

# The Mandelbrot set: how many of 64 steps each point stays near. The loops leave early.


def escape_operations(xp: Any, across: Any, down: Any) -> Any:
    start = across + 1j * down[:, None]
    point, z = xp.zeros_like(start), xp.zeros(start.shape, i32)
    for _ in range(64):
        near = point.real**2 + point.imag**2 <= 4
        point = xp.where(near, point * point + start, point)
        z += near
    return z


def escape_loops(across: Any, down: Any, z: Any) -> None:
    for i in prange(len(down)):
        for j in range(len(across)):
            x, y, steps = f32(0), f32(0), 0
            while steps < 64 and x * x + y * y <= 4:
                x, y, steps = x * x - y * y + across[j], f32(2) * x * y + down[i], steps + 1
            z[i, j] = steps


ESCAPE = Application(
    "{[i, j, step]: 0 <= i < m and 0 <= j < n and 0 <= step < 64}",
    """
    for i, j
        <float32> x = 0
        <float32> y = 0
        <int32> steps = 0
        for step
            if x*x + y*y <= 4
                <> next = x*x - y*y + across[j]
                y = 2*x*y + down[i]
                x = next
                steps = steps + 1
            end
        end
        z[i, j] = steps
    end
    """,
    lambda scale: {
        "across": np.linspace(-2, 0.6, 701, dtype=f32),
        "down": np.linspace(-1.2, 1.2, 203 * scale, dtype=f32),
    },
    escape_operations,
    escape_loops,
    outliers=2e-3,
)

# A permutation of four axes, of which no two stay neighbours.


def permutation_loops(x: Any, z: Any) -> None:
    for b in prange(x.shape[1]):
        for a in range(x.shape[0]):
            for d in range(x.shape[3]):
                for c in range(x.shape[2]):
                    z[b, d, a, c] = x[a, b, c, d]


PERMUTATION = Application(
    "{[a, b, c, d]: 0 <= a < k and 0 <= b < l and 0 <= c < m and 0 <= d < n}",
    "z[b, d, a, c] = x[a, b, c, d]",
    lambda scale: {"x": random(f32, 13, 29 * scale, 203, 21)},
    lambda _, x: x.transpose(1, 3, 0, 2).copy(),
    permutation_loops,
)

APPLICATIONS = {
    "sparse": SPARSE,
    "lattice": LATTICE,
    "tridiagonal": TRIDIAGONAL,
    "convolution": CONVOLUTION,
    "nearest": NEAREST,
    "tensors": TENSORS,
    "stiffness": STIFFNESS,
    "fourier": FOURIER,
    "escape": ESCAPE,
    "permutation": PERMUTATION,
}
