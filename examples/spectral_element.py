"""Applies the stiffness matrix of Poisson's equation to hexahedral spectral elements.

The size is the number of elements along each edge of the unit cube, whose mesh is bent inside. For
a field u, the sum of u·Au over the elements must be the integral of |∇u|² over the cube.
"""

from __future__ import annotations

import numpy as np
from harness import Harness, check, parser
from numpy.polynomial import Legendre

import warpwright as lp

#: The nodes along each edge of an element.
NODES = 8
APPLICATIONS = 50


def stiffness_kernel() -> lp.TranslationUnit:
    """`w = Dᵀ G D u` in each element: the gradient, the six factors of the metric, and back."""
    knl = lp.make_kernel(
        [
            "{[e]: 0 <= e < elements}",
            "{[i, j, k, l]: 0 <= i, j, k, l < p}",
            "{[a, b, c, m]: 0 <= a, b, c, m < p}",
        ],
        """
        for e
            for i, j, k
                <> ur = sum(l, d[i, l]*u[e, l, j, k])
                <> us = sum(l, d[j, l]*u[e, i, l, k])
                <> ut = sum(l, d[k, l]*u[e, i, j, l])
                <> fr[i, j, k] = g[e, 0, i, j, k]*ur + g[e, 1, i, j, k]*us + g[e, 2, i, j, k]*ut
                <> fs[i, j, k] = g[e, 1, i, j, k]*ur + g[e, 3, i, j, k]*us + g[e, 4, i, j, k]*ut
                <> ft[i, j, k] = g[e, 2, i, j, k]*ur + g[e, 4, i, j, k]*us + g[e, 5, i, j, k]*ut
            end
            w[e, a, b, c] = sum(m, d[m, a]*fr[m, b, c] + d[m, b]*fs[a, m, c] + d[m, c]*ft[a, b, m])
        end
        """,
        name="stiffness",
    )
    return lp.add_dtypes(lp.fix_parameters(knl, p=NODES), {"d, g, u": np.float64})


def reference_element() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The Gauss-Lobatto nodes in [-1, 1], their weights, and the matrix that differentiates."""
    legendre = Legendre.basis(NODES - 1)
    nodes = np.concatenate([[-1], np.sort(legendre.deriv().roots().real), [1]])
    values = legendre(nodes)
    d = np.outer(values, 1 / values) / (nodes[:, None] - nodes + np.eye(NODES))
    return nodes, 2 / (NODES * (NODES - 1) * values**2), d - np.diag(d.sum(axis=1))


def mesh(size: int, nodes: np.ndarray) -> np.ndarray:
    """The three coordinates of each element's nodes."""
    corners = np.indices((size,) * 3).reshape(3, -1, 1, 1, 1)
    offsets = np.stack(np.meshgrid(nodes, nodes, nodes, indexing="ij"))[:, None]
    straight = (corners + (offsets + 1) / 2) / size
    return straight + np.prod(straight * (1 - straight), axis=0)


def metric(points: np.ndarray, weights: np.ndarray, d: np.ndarray) -> np.ndarray:
    """The upper triangle of J⁻¹ J⁻ᵀ det J at each node, times its weight."""
    along = ["il,xeljk->xeijk", "jl,xeilk->xeijk", "kl,xeijl->xeijk"]
    r, s, t = (lp.einsum(spec, d, points) for spec in along)
    rows = [np.cross(one, other, axis=0) for one, other in [(s, t), (t, r), (r, s)]]
    scale = lp.einsum("i,j,k", weights, weights, weights) / (r * rows[0]).sum(axis=0)
    pairs = zip(*np.triu_indices(3), strict=True)
    return np.stack([scale * (rows[a] * rows[b]).sum(axis=0) for a, b in pairs], axis=1)


def main() -> None:
    options = parser(__doc__, size=6).parse_args()
    run = Harness(options)
    nodes, weights, d = reference_element()
    points = mesh(options.size, nodes)
    x, y, z = points
    field = x * y + z**2

    apply = run.schedule(stiffness_kernel(), {"elements": options.size**3})
    operator = {"d": run.put(d), "g": run.put(metric(points, weights, d))}
    _, (w,) = apply(u=run.put(np.ones_like(field)), **operator)
    check("A applied to a constant", np.abs(run.get(w)).max(), 1e-12)

    u = run.put(field)
    with run.traced():
        for _ in range(APPLICATIONS):
            apply(u=u, w=w, **operator)
    # |∇u|² is y² + x² + 4z², whose integral is 2.
    check("error of u·Au", abs(np.vdot(field, run.get(w)) - 2), 1e-8)


if __name__ == "__main__":
    main()
