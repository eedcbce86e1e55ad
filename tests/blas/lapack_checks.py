"""Solves and factors with Debian's reference LAPACK, on the libblas.so.3 that the linker finds.

The arguments are the two libraries' files. numpy checks the results, with a BLAS of its own.
"""

from __future__ import annotations

import ctypes
import sys
from pathlib import Path
from typing import Any

import numpy as np

#: Past LAPACK's blocks and every tile, and a multiple of none.
N = 211
RANDOM = np.random.default_rng(0)


class Lapack:
    def __init__(self, file: str, letter: str) -> None:
        self.library, self.letter = ctypes.CDLL(file), letter
        self.dtype = np.dtype({"s": "f4", "d": "f8", "c": "c8", "z": "c16"}[letter])
        self.is_complex = letter in "cz"

    def call(self, name: str, *arguments: Any) -> None:
        """Adds the status, which must be zero, and the lengths of the strings."""
        status = np.ones(1, np.int32)
        arrays = [np.array(it, np.int32) if isinstance(it, int) else it for it in arguments]
        addresses = [it if isinstance(it, bytes) else it.ctypes for it in [*arrays, status]]
        lengths = [ctypes.c_size_t(1) for it in arguments if isinstance(it, bytes)]
        self.library[f"{self.letter}{name}_"](*addresses, *lengths)
        assert status[0] == 0, (self.letter, name, status)

    def random(self, *shape: int) -> Any:
        imaginary = 1j * RANDOM.normal(size=shape) if self.is_complex else 0
        return np.asfortranarray(RANDOM.normal(size=shape) + imaginary, self.dtype)

    def work(self) -> tuple[Any, int]:
        return np.empty(100 * N, self.dtype), 100 * N

    def check(self, name: str, left: Any, right: Any, product: Any) -> None:
        scale = np.linalg.norm(left) * np.linalg.norm(right) * np.finfo(self.dtype).eps
        error = np.linalg.norm(left.astype(complex) @ right - product) / scale
        assert error < 10, (self.letter, name, error)


def solve_and_factor(lapack: Lapack) -> None:
    a, b = lapack.random(N, N), lapack.random(N, 9)
    x = b.copy("F")
    lapack.call("gesv", N, 9, a.copy("F"), N, np.empty(N, np.int32), x, N)
    lapack.check("gesv", a, x, b)

    positive = np.asfortranarray(a @ a.conj().T + np.eye(N), lapack.dtype)
    for uplo in [b"L", b"U"]:
        factor = positive.copy("F")
        lapack.call("potrf", uplo, N, factor, N)
        lower = np.tril(factor if uplo == b"L" else factor.conj().T)
        lapack.check("potrf", lower, lower.conj().T, positive)

    q, reflectors = a.copy("F"), np.empty(N, lapack.dtype)
    lapack.call("geqrf", N, N, q, N, reflectors, *lapack.work())
    r = np.triu(q)
    lapack.call(
        "ungqr" if lapack.is_complex else "orgqr", N, N, N, q, N, reflectors, *lapack.work()
    )
    lapack.check("geqrf", q, r, a)
    lapack.check("orgqr", q.conj().T, q, np.eye(N))

    vectors, values = positive.copy("F"), np.empty(N, a.real.dtype)
    name, more = ("heev", [np.empty(3 * N, values.dtype)]) if lapack.is_complex else ("syev", [])
    lapack.call(name, b"V", b"L", N, vectors, N, values, *lapack.work(), *more)
    lapack.check(name, vectors * values, vectors.conj().T, positive)


if __name__ == "__main__":
    for letter in "sdcz":
        solve_and_factor(Lapack(sys.argv[1], letter))
    mapped = Path("/proc/self/maps").read_text().splitlines()
    assert {line[line.index("/") :] for line in mapped if "/libblas" in line} == {sys.argv[2]}
