"""Kernels that are typical of real use, each with inputs and the result that numpy gives."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

Arguments = dict[str, Any]
Outputs = dict[str, np.ndarray]
Kernel = Any

LANGUAGE = (2018, 2)
f32, f64, i32 = np.float32, np.float64, np.int32


@dataclass(frozen=True)
class Workload:
    name: str
    #: Creates and transforms the kernel with the given module.
    build: Callable[[ModuleType], Kernel]
    #: Keyword arguments for one kernel call at a given problem size.
    inputs: Callable[[np.random.Generator, int], Arguments]
    #: Takes those keyword arguments; returns the expected outputs by name.
    reference: Callable[..., Outputs]
    #: Sizes to check.
    sizes: tuple[int, ...]
    #: The size at which a run is timed.
    timed_size: int
    #: Bound on max|got - want| / max|want|.
    tolerance: float = 1e-5


# --- axpy: split twice, with the ragged last group peeled off


def build_axpy(lp: ModuleType) -> Kernel:
    k = lp.make_kernel(
        "{[i]: 0 <= i < n}",
        "z[i] = alpha*x[i] + y[i]",
        name="axpy",
        assumptions="n >= 1",
        lang_version=LANGUAGE,
    )
    k = lp.add_dtypes(k, {"alpha": f32, "x": f32, "y": f32})
    k = lp.split_iname(k, "i", 256, outer_tag="g.0", slabs=(0, 1))
    return lp.split_iname(k, "i_inner", 64, outer_tag="unr", inner_tag="l.0")


def inputs_axpy(rng: np.random.Generator, size: int) -> Arguments:
    return {"alpha": f32(1.75), "x": rng.random(size, f32), "y": rng.random(size, f32)}


def reference_axpy(alpha, x, y) -> Outputs:
    return {"z": alpha * x + y}


# --- an array axis and a loop mapped to float4


def build_vec4(lp: ModuleType) -> Kernel:
    k = lp.make_kernel(
        "{[i, lane]: 0 <= i < n and 0 <= lane < 4}",
        "z[i, lane] = x[i, lane]*y[i, lane] + 3*x[i, lane]",
        [lp.GlobalArg("x, y, z", f32, shape="n, 4"), lp.ValueArg("n", i32)],
        name="vec4",
        lang_version=LANGUAGE,
    )
    k = lp.tag_array_axes(k, "x,y,z", "c,vec")
    k = lp.tag_inames(k, {"lane": "vec"})
    return lp.split_iname(k, "i", 64, outer_tag="g.0", inner_tag="l.0")


def inputs_vec4(rng: np.random.Generator, size: int) -> Arguments:
    return {"x": rng.random((size, 4), f32), "y": rng.random((size, 4), f32), "n": size}


def reference_vec4(x, y, n) -> Outputs:
    return {"z": x * y + 3 * x}


# --- transpose through a local-memory tile


def build_transpose(lp: ModuleType) -> Kernel:
    k = lp.make_kernel(
        "{[r, c]: 0 <= r < rows and 0 <= c < cols}",
        "dst[c, r] = src[r, c]",
        name="transpose",
        assumptions="rows, cols >= 1",
        lang_version=LANGUAGE,
    )
    k = lp.add_dtypes(k, {"src": f32})
    k = lp.split_iname(k, "r", 16, outer_tag="g.0", inner_tag="l.0")
    k = lp.split_iname(k, "c", 16, outer_tag="g.1", inner_tag="l.1")
    return lp.add_prefetch(k, "src", ["r_inner", "c_inner"], default_tag="l.auto")


def inputs_transpose(rng: np.random.Generator, size: int) -> Arguments:
    return {"src": rng.random((size, size + 5), f32)}


def reference_transpose(src) -> Outputs:
    return {"dst": src.T}


# --- matrix product: 32x32 tiles, 4x4 results per work-item, any shape


def build_matmul(lp: ModuleType) -> Kernel:
    k = lp.make_kernel(
        "{[i, j, p]: 0 <= i < m and 0 <= j < n and 0 <= p < depth}",
        "c[i, j] = sum(p, a[i, p]*b[p, j])",
        name="matmul",
        assumptions="m, n, depth >= 1",
        lang_version=LANGUAGE,
    )
    k = lp.add_dtypes(k, {"a": f32, "b": f32})
    k = lp.split_iname(k, "i", 32, outer_tag="g.1")
    k = lp.split_iname(k, "j", 32, outer_tag="g.0")
    k = lp.split_iname(
        k, "i_inner", 8, outer_iname="i_reg", inner_iname="i_loc", outer_tag="ilp", inner_tag="l.1"
    )
    k = lp.split_iname(
        k, "j_inner", 8, outer_iname="j_reg", inner_iname="j_loc", outer_tag="ilp", inner_tag="l.0"
    )
    k = lp.split_iname(k, "p", 16)
    for array, sweep in [
        ("a", ["i_reg", "i_loc", "p_inner"]),
        ("b", ["p_inner", "j_reg", "j_loc"]),
    ]:
        k = lp.add_prefetch(
            k, array, sweep, default_tag="l.auto", fetch_outer_inames="i_outer, j_outer, p_outer"
        )
    return k


def inputs_matmul(rng: np.random.Generator, size: int) -> Arguments:
    return {"a": rng.random((size, size + 3), f32), "b": rng.random((size + 3, size + 7), f32)}


def reference_matmul(a, b) -> Outputs:
    return {"c": a.astype(f64) @ b}


# --- Laplace stencils that fetch the tile together with its halo


def build_stencil2d(lp: ModuleType) -> Kernel:
    k = lp.make_kernel(
        "{[y, x]: 0 <= y, x < n}",
        "lap[y, x] = u[y, x+1] + u[y+2, x+1] + u[y+1, x] + u[y+1, x+2] - 4*u[y+1, x+1]",
        name="stencil2d",
        assumptions="n >= 1",
        lang_version=LANGUAGE,
    )
    k = lp.add_dtypes(k, {"u": f32})
    k = lp.split_iname(k, "y", 16, outer_tag="g.1", inner_tag="l.1")
    k = lp.split_iname(k, "x", 16, outer_tag="g.0", inner_tag="l.0")
    return lp.add_prefetch(
        k, "u", ["y_inner", "x_inner"], fetch_bounding_box=True, default_tag="l.auto"
    )


def inputs_stencil2d(rng: np.random.Generator, size: int) -> Arguments:
    return {"u": rng.random((size + 2,) * 2, f32)}


def build_stencil3d(lp: ModuleType) -> Kernel:
    k = lp.make_kernel(
        "{[z, y, x]: 0 <= z, y, x < n}",
        "lap[z, y, x] = u[z, y+1, x+1] + u[z+2, y+1, x+1] + u[z+1, y, x+1]"
        " + u[z+1, y+2, x+1] + u[z+1, y+1, x] + u[z+1, y+1, x+2] - 6*u[z+1, y+1, x+1]",
        name="stencil3d",
        assumptions="n >= 1",
        lang_version=LANGUAGE,
    )
    k = lp.add_dtypes(k, {"u": f32})
    k = lp.split_iname(k, "z", 4, outer_tag="g.2")
    k = lp.split_iname(k, "y", 8, outer_tag="g.1", inner_tag="l.1")
    k = lp.split_iname(k, "x", 8, outer_tag="g.0", inner_tag="l.0")
    return lp.add_prefetch(
        k, "u", ["z_inner", "y_inner", "x_inner"], fetch_bounding_box=True, default_tag="l.auto"
    )


def inputs_stencil3d(rng: np.random.Generator, size: int) -> Arguments:
    return {"u": rng.random((size + 2,) * 3, f32)}


def reference_stencil(u) -> Outputs:
    neighbours = sum(np.roll(u, step, axis) for axis in range(u.ndim) for step in (-1, 1))
    return {"lap": (neighbours - 2 * u.ndim * u)[(slice(1, -1),) * u.ndim]}


# --- softened gravitational potential, sources staged in local memory


def build_nbody(lp: ModuleType) -> Kernel:
    k = lp.make_kernel(
        "{[t, s, d]: 0 <= t, s < n and 0 <= d < 3}",
        "phi[t] = sum(s, mass[s]*rsqrt(soft + sum(d, (pos[t, d] - pos[s, d])**2)))",
        name="nbody",
        assumptions="n >= 1",
        lang_version=LANGUAGE,
    )
    k = lp.add_dtypes(k, {"pos": f32, "mass": f32, "soft": f32})
    k = lp.tag_inames(k, {"d": "unr"})
    k = lp.split_iname(k, "t", 64, outer_tag="g.0", inner_tag="l.0")
    k = lp.split_iname(k, "s", 64)
    k = lp.add_prefetch(
        k, "mass", ["s_inner"], default_tag="l.0", fetch_outer_inames="t_outer, s_outer"
    )
    k = lp.add_prefetch(
        k,
        "pos[s, d]",
        ["s_inner", "d"],
        ["load_s", "load_d"],
        default_tag=None,
        fetch_outer_inames="t_outer, s_outer",
    )
    return lp.tag_inames(k, {"load_s": "l.0", "load_d": "unr"})


def inputs_nbody(rng: np.random.Generator, size: int) -> Arguments:
    return {"pos": rng.random((size, 3), f32), "mass": rng.random(size, f32), "soft": f32(0.01)}


def reference_nbody(pos, mass, soft) -> Outputs:
    squared = ((pos[:, None].astype(f64) - pos[None]) ** 2).sum(axis=2)
    return {"phi": (mass / np.sqrt(soft + squared)).sum(axis=1)}


# --- sum: a tree reduction per group, a global barrier, then one more tree


def build_two_stage_sum(lp: ModuleType) -> Kernel:
    k = lp.make_kernel(
        [
            "{[grp]: 0 <= grp < 32}",
            "{[lane]: 0 <= lane < 64}",
            "{[step]: 0 <= step and 2048*step < n}",
            "{[slot]: 0 <= slot < 32}",
        ],
        """
        for grp
            for lane
                <float64> mine = 0  {id=clear}
                for step
                    <> at = 2048*step + 64*grp + lane  {id=locate}
                    if at < n
                        mine = mine + x[at]  {id=gather, dep=clear:locate}
                    end
                end
            end
            partial[grp] = simul_reduce(sum, lane, mine)  {id=stage1, dep=gather}
        end
        ... gbarrier  {id=meet, dep=stage1}
        total[0] = sum(slot, partial[slot])  {dep=meet}
        """,
        [
            lp.GlobalArg("x", f64, shape="n"),
            lp.GlobalArg("total", f64, shape=(1,)),
            lp.ValueArg("n", i32),
            lp.TemporaryVariable("partial", f64, shape=(32,), address_space=lp.AddressSpace.GLOBAL),
        ],
        name="two_stage_sum",
        assumptions="n >= 1",
        lang_version=LANGUAGE,
    )
    return lp.tag_inames(k, {"grp": "g.0", "lane": "l.0", "slot": "l.0"})


def inputs_two_stage_sum(rng: np.random.Generator, size: int) -> Arguments:
    return {"x": rng.random(size)}


def reference_two_stage_sum(x) -> Outputs:
    return {"total": np.array([x.sum()])}


# --- spectral element gradient on 8x8x8 nodes per element


def build_sem_gradient(lp: ModuleType) -> Kernel:
    k = lp.make_kernel(
        "{[e, a, b, c, p, q, r]: 0 <= e < nelem and 0 <= a, b, c, p, q, r < 8}",
        """
        flux(el, x, y, z) := weight[el, x, y, z]*u[el, x, y, z]
        ga[e, a, b, c] = sum(p, diff[a, p]*flux(e, p, b, c))
        gb[e, a, b, c] = sum(q, diff[b, q]*flux(e, a, q, c))
        gc[e, a, b, c] = sum(r, diff[c, r]*flux(e, a, b, r))
        """,
        name="sem_gradient",
        assumptions="nelem >= 1",
        lang_version=LANGUAGE,
    )
    k = lp.add_dtypes(k, {"u": f32, "weight": f32, "diff": f32})
    k = lp.tag_inames(k, {"e": "g.0", "b": "l.1", "c": "l.0"})
    k = lp.precompute(
        k,
        "flux",
        ["a", "b", "c", "p", "q", "r"],
        default_tag="l.auto",
        precompute_outer_inames="e",
        temporary_address_space=lp.AddressSpace.LOCAL,
    )
    return lp.add_prefetch(k, "diff[:, :]", fetch_outer_inames="e", default_tag="l.auto")


def inputs_sem_gradient(rng: np.random.Generator, size: int) -> Arguments:
    return {
        "u": rng.random((size, 8, 8, 8), f32),
        "weight": rng.random((size, 8, 8, 8), f32),
        "diff": rng.random((8, 8), f32),
    }


def reference_sem_gradient(u, weight, diff) -> Outputs:
    flux = weight * u
    return {
        "ga": np.einsum("ap,epbc->eabc", diff, flux),
        "gb": np.einsum("bq,eaqc->eabc", diff, flux),
        "gc": np.einsum("cr,eabr->eabc", diff, flux),
    }


# --- CSR matrix times vector: loop bounds read from an array


def build_spmv(lp: ModuleType) -> Kernel:
    k = lp.make_kernel(
        ["{[row]: 0 <= row < nrows}", "{[nz]: first <= nz < stop}"],
        """
        for row
            <> first = offsets[row]
            <> stop = offsets[row + 1]
            y[row] = sum(nz, entries[nz]*x[columns[nz]])
        end
        """,
        [
            lp.GlobalArg("entries", f64, shape="nnz"),
            lp.GlobalArg("columns", i32, shape="nnz"),
            lp.GlobalArg("offsets", i32, shape="nrows + 1"),
            lp.GlobalArg("x, y", f64, shape="nrows"),
            lp.ValueArg("nrows, nnz", i32),
        ],
        name="spmv",
        lang_version=LANGUAGE,
    )
    return lp.split_iname(k, "row", 64, outer_tag="g.0", inner_tag="l.0")


def inputs_spmv(rng: np.random.Generator, size: int) -> Arguments:
    lengths = rng.integers(0, 12, size)  # includes empty rows
    offsets = np.concatenate([[0], np.cumsum(lengths)]).astype(i32)
    return {
        "offsets": offsets,
        "columns": rng.integers(0, size, offsets[-1], i32),
        "entries": rng.random(offsets[-1]),
        "x": rng.random(size),
    }


def reference_spmv(offsets, columns, entries, x) -> Outputs:
    rows = np.repeat(np.arange(len(x)), np.diff(offsets))
    return {"y": np.bincount(rows, entries * x[columns], len(x))}


# --- histogram with atomic increments


def build_histogram(lp: ModuleType) -> Kernel:
    k = lp.make_kernel(
        "{[i]: 0 <= i < n}",
        "counts[keys[i]] = counts[keys[i]] + 1  {atomic}",
        [
            lp.GlobalArg("counts", i32, shape=(37,), for_atomic=True),
            lp.GlobalArg("keys", i32, shape="n"),
            lp.ValueArg("n", i32),
        ],
        name="histogram",
        lang_version=LANGUAGE,
    )
    return lp.split_iname(k, "i", 128, outer_tag="g.0", inner_tag="l.0")


def inputs_histogram(rng: np.random.Generator, size: int) -> Arguments:
    return {"keys": rng.integers(0, 37, size, i32), "counts": np.zeros(37, i32)}


def reference_histogram(keys, counts) -> Outputs:
    return {"counts": counts + np.bincount(keys, minlength=len(counts))}


# --- lower-triangular matrix times vector


def build_triangular(lp: ModuleType) -> Kernel:
    k = lp.make_kernel(
        "{[i, j]: 0 <= i < n and 0 <= j <= i}",
        "y[i] = sum(j, mat[i, j]*x[j])",
        name="triangular",
        assumptions="n >= 1",
        lang_version=LANGUAGE,
    )
    k = lp.add_dtypes(k, {"mat": f64, "x": f64})
    k = lp.split_iname(k, "i", 32, outer_tag="g.0", inner_tag="l.0")
    k = lp.split_iname(k, "j", 4, inner_tag="unr")
    return lp.prioritize_loops(k, "j_outer, j_inner")


def inputs_triangular(rng: np.random.Generator, size: int) -> Arguments:
    return {"mat": rng.random((size, size)), "x": rng.random(size)}


def reference_triangular(mat, x) -> Outputs:
    return {"y": np.tril(mat) @ x}


# --- prefix sum along each row, one work-group per row


def build_scan(lp: ModuleType) -> Kernel:
    k = lp.make_kernel(
        ["{[row]: 0 <= row < nrows}", "{[i, j]: 0 <= i < 64 and 0 <= j <= i}"],
        "running[row, i] = sum(j, x[row, j])",
        name="scan",
        assumptions="nrows >= 1",
        lang_version=LANGUAGE,
    )
    k = lp.add_and_infer_dtypes(k, {"x": f64})
    k = lp.tag_inames(k, {"row": "g.0", "i": "l.0"})
    return lp.realize_reduction(k, force_scan=True)


def inputs_scan(rng: np.random.Generator, size: int) -> Arguments:
    return {"x": rng.random((size, 64))}


def reference_scan(x) -> Outputs:
    return {"running": np.cumsum(x, axis=1)}


# --- straight-line code, shaped like a generated FMM translation

WIDTH = 16  # values read, and values written, per box


def straight_line_operands(statements: int) -> list[tuple[int, int, int]]:
    """For each computed temporary, the three earlier ones that it reads."""
    return [
        (t - 1 - t % 3, (7 * t + 3) % (t - 1), (t * t + 1) % (t - 5))
        for t in range(WIDTH, statements - WIDTH)
    ]


def build_straight_line(lp: ModuleType, statements: int) -> Kernel:
    lines = [f"<> t{w} = src[box, {w}]" for w in range(WIDTH)]
    lines += [
        f"<> t{t} = 0.5*t{a} - 0.25*t{b}*t{c} + shift[box]*{(1 + t % 7) / 32}"
        for t, (a, b, c) in enumerate(straight_line_operands(statements), WIDTH)
    ]
    lines += [f"dst[box, {w}] = t{statements - 2 * WIDTH + w}" for w in range(WIDTH)]
    k = lp.make_kernel(
        "{[box]: 0 <= box < nboxes}",
        "\n".join(["for box", *lines, "end"]),
        [
            lp.GlobalArg("src, dst", f64, shape=f"nboxes, {WIDTH}"),
            lp.GlobalArg("shift", f64, shape="nboxes"),
            lp.ValueArg("nboxes", i32),
        ],
        name=f"straight_line_{statements}",
        lang_version=LANGUAGE,
    )
    return lp.split_iname(k, "box", 32, outer_tag="g.0", inner_tag="l.0")


def inputs_straight_line(rng: np.random.Generator, size: int) -> Arguments:
    return {"src": rng.random((size, WIDTH)), "shift": rng.random(size)}


def reference_straight_line(src, shift, *, statements: int) -> Outputs:
    values = list(src.T)
    for t, (a, b, c) in enumerate(straight_line_operands(statements), WIDTH):
        values.append(0.5 * values[a] - 0.25 * values[b] * values[c] + shift * ((1 + t % 7) / 32))
    return {"dst": np.stack(values[-WIDTH:], axis=1)}


WORKLOADS: dict[str, Workload] = {
    w.name: w
    for w in [
        Workload("axpy", build_axpy, inputs_axpy, reference_axpy, (1, 256, 100_003), 1_000_003),
        Workload("vec4", build_vec4, inputs_vec4, reference_vec4, (3, 1001), 250_001),
        Workload(
            "transpose", build_transpose, inputs_transpose, reference_transpose, (3, 251), 1500, 0
        ),
        Workload("matmul", build_matmul, inputs_matmul, reference_matmul, (5, 64, 131), 509),
        Workload(
            "stencil2d", build_stencil2d, inputs_stencil2d, reference_stencil, (3, 32, 203), 1500
        ),
        Workload(
            "stencil3d", build_stencil3d, inputs_stencil3d, reference_stencil, (3, 16, 37), 130
        ),
        Workload("nbody", build_nbody, inputs_nbody, reference_nbody, (7, 501), 3001),
        Workload(
            "two_stage_sum",
            build_two_stage_sum,
            inputs_two_stage_sum,
            reference_two_stage_sum,
            (5, 100_003),
            1_000_003,
            1e-12,
        ),
        Workload(
            "sem_gradient",
            build_sem_gradient,
            inputs_sem_gradient,
            reference_sem_gradient,
            (1, 53),
            2000,
        ),
        Workload("spmv", build_spmv, inputs_spmv, reference_spmv, (9, 5003), 200_003, 1e-12),
        Workload(
            "histogram",
            build_histogram,
            inputs_histogram,
            reference_histogram,
            (5, 50_001),
            1_000_003,
            0,
        ),
        Workload(
            "triangular",
            build_triangular,
            inputs_triangular,
            reference_triangular,
            (3, 203),
            1501,
            1e-12,
        ),
        Workload("scan", build_scan, inputs_scan, reference_scan, (1, 41), 10_000, 1e-12),
        *(
            Workload(
                f"straight_line_{n}",
                partial(build_straight_line, statements=n),
                inputs_straight_line,
                partial(reference_straight_line, statements=n),
                (77,),
                20_000,
                1e-12,
            )
            for n in (100, 500)
        ),
    ]
}
