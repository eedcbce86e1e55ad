"""The suites of cpu.py that call our functions beside numpy's, on small and large arrays."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from measure import Row, check, fastest, is_chosen, random

import warpwright as lp
from warpwright import blas

SMALL = 4
#: For each routine: ours, numpy's, the ranks of the operands, and a large side.
ROUTINES = {
    "dot": (blas.dot, np.dot, (1, 1), 1_000_003),
    "nrm2": (blas.nrm2, np.linalg.norm, (1,), 1_000_003),
    "gemv": (blas.gemv, np.matmul, (2, 1), 1001),
    "gemm": (blas.gemm, np.matmul, (2, 2), 501),
}
#: Subscripts, and a large length for their indices.
EINSUMS = {
    "ij,jk->ik": 301,
    "ij,jk,kl->il": 301,
    "ij,ij->j": 1001,
    "bij,bkj->bik": 61,
    "acik,cbkj->abij": 21,
}


def contest(name: str, own: Callable[..., Any], peer: Callable[..., Any], arrays: list[Any]) -> Row:
    check(name, np.asarray(own(*arrays)), np.asarray(peer(*arrays)))
    calls = 200 if len(arrays[0]) == SMALL else 1
    times = fastest(partial(own, *arrays), partial(peer, *arrays), calls=calls)
    return name, times[0], {"numpy": times[1]}


def operands(ranks: Any, side: int) -> list[Any]:
    return [random(np.float64, *[side] * rank, seed=seed) for seed, rank in enumerate(ranks)]


def routines(options: argparse.Namespace) -> Iterator[Row]:
    for routine, (own, peer, ranks, large) in ROUTINES.items():
        for side in (SMALL, large) if is_chosen(routine, options.only) else ():
            yield contest(f"{routine}, {side}", own, peer, operands(ranks, side))


def einsum(options: argparse.Namespace) -> Iterator[Row]:
    """numpy looks for the best order, and so uses its BLAS, only where that pays."""
    for spec, large in EINSUMS.items():
        ranks = [len(indices) for indices in spec.split("->")[0].split(",")]
        for side in (SMALL, large) if is_chosen(spec, options.only) else ():
            own, peer = partial(lp.einsum, spec), partial(np.einsum, spec, optimize=side == large)
            yield contest(f"{spec}, {side}", own, peer, operands(ranks, side))
