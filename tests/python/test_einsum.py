"""`einsum` against numpy's."""

from __future__ import annotations

import random
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import warpwright as lp


def numbers(*shape: int, dtype: Any = np.float64) -> Any:
    """Small whole numbers, whose sums are exact in any order."""
    return np.random.default_rng(shape).integers(-4, 5, shape).astype(dtype)


def assert_as_numpy(spec: str, *operands: Any, **options: Any) -> None:
    expected, found = np.einsum(spec, *operands), lp.einsum(spec, *operands, **options)
    assert (type(found), found.dtype) == (type(expected), expected.dtype)
    np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize(
    ("spec", "shapes"),
    [
        ("ij,jk->ik", [(33, 17), (17, 21)]),
        ("bA, Aa", [(4, 5), (5, 3)]),
        ("Ba", [(4, 5)]),
        ("aB", [(4, 5)]),
        ("ii", [(6, 6)]),
        ("iji->ji", [(4, 3, 4)]),
        ("...ij,...jk", [(3, 1, 4, 5), (2, 5, 6)]),
        ("i...,i...->...", [(3, 4, 2), (3, 2)]),
        ("ij,ij->ij", [(5, 1), (1, 7)]),
        ("ij,jk->ik", [(3, 1), (4, 5)]),
        (",i->i", [(), (5,)]),
        (",", [(), ()]),
        ("ij,jk->ik", [(3, 0), (0, 4)]),
        ("ij,jk->ik", [(0, 3), (3, 4)]),
        ("ij,kl->ik", [(40, 50), (30, 20)]),
        ("ij,jk,kl,l->i", [(30, 40), (40, 50), (50, 20), (20,)]),
        ("ab,bc,cd,de,ef,fg,gh,ha", [(6, 6)] * 8),
    ],
)
def test_it_computes_what_numpy_does(spec: str, shapes: list[tuple[int, ...]]) -> None:
    assert_as_numpy(spec, *(numbers(*shape) for shape in shapes))


def test_random_subscripts_on_random_views() -> None:
    rng = random.Random(0)
    for _ in range(12):
        lengths = {letter: rng.choice([1, 2, 3, 5, 9]) for letter in "abcde"}
        inputs = [
            "".join(rng.choices("abcde", k=rng.randint(0, 4))) for _ in range(rng.randint(1, 4))
        ]
        used = sorted(set("".join(inputs)))
        output = "".join(rng.sample(used, rng.randint(0, len(used))))
        operands = []
        for text in inputs:
            steps = [rng.choice([1, 1, 2, -1]) for _ in text]
            shape = [lengths[letter] * abs(step) for letter, step in zip(text, steps, strict=True)]
            whole = np.array(numbers(*shape), order=rng.choice(["C", "F"]))
            operands.append(whole[(*(slice(None, None, step) for step in steps), ...)])
        assert_as_numpy(f"{','.join(inputs)}->{output}", *operands)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (np.int32, np.float32),
        (np.int8, np.int8),
        (np.uint8, np.int8),
        (np.bool_, np.bool_),
        (np.float32, np.complex64),
        (np.float16, np.float16),
    ],
)
def test_types_are_numpys(left: Any, right: Any) -> None:
    assert_as_numpy(
        "ij,jk",
        3 * numbers(5, 9, dtype=left) != 0
        if left is np.bool_
        else numbers(5, 9, dtype=left) * left(7),
        numbers(9, 4, dtype=right),
    )


def test_operands_that_are_not_plain_arrays() -> None:
    packed = np.zeros(5, [("tag", "u1"), ("value", "f8")])
    packed["value"] = numbers(5)
    broadcast = np.broadcast_to(numbers(5), (3, 5))
    assert_as_numpy(
        "i,i,i,,ji->j", packed["value"], numbers(5, dtype=">f8"), [1, 2, 3, 4, 5], 2.0, broadcast
    )


def test_out_may_be_a_view_a_wider_type_or_an_operand() -> None:
    a, b = numbers(6, 6, dtype=np.float32), numbers(6, 7, dtype=np.float32)[:, :6]
    whole = np.full((6, 12), 9.0)
    view = whole[::-1, ::2]
    assert lp.einsum("ij,jk->ki", a, b, out=view) is view
    assert (view == (a @ b).T).all() and (whole[:, 1::2] == 9).all()
    expected = a @ b
    lp.einsum("ij,jk->ik", a, b, out=a)
    assert (a == expected).all()
    assert lp.einsum("i->", np.full(3, 100, np.int8), dtype=np.int64) == 300


@pytest.mark.parametrize(
    ("spec", "shapes", "message"),
    [
        ("ij,jk", [(2, 3)], "subscripts for 2 operands, but 1 are given"),
        ("ij,jk", [(2, 3), (4, 5)], "`j` has the length 3, but 4 on axis 0 of operand 1"),
        ("ii", [(1, 3)], "`i` has the length 1, but 3"),
        ("ijk", [(2, 3)], "names 3 axes, but its operand has 2"),
        ("i1", [(2, 3)], "`1` is not a letter"),
        ("i..j", [(2, 3)], "not part of one `...`"),
        ("ij->ii", [(2, 2)], "`i` twice"),
        ("ij->k", [(2, 2)], "`k` is in no operand"),
        ("...i->i", [(2, 2)], "the output has no `...`"),
    ],
)
def test_bad_subscripts_are_refused(spec: str, shapes: list[tuple[int, ...]], message: str) -> None:
    operands = [np.ones(shape) for shape in shapes]
    with pytest.raises(ValueError):
        np.einsum(spec, *operands)
    with pytest.raises(ValueError) as refusal:
        lp.einsum(spec, *operands)
    assert message in str(refusal.value)


def test_a_bad_out_is_refused() -> None:
    with pytest.raises(ValueError, match=r"`out` has the shape \[4\]"):
        lp.einsum("ij->i", np.ones((3, 4)), out=np.ones(4))
    with pytest.raises(TypeError, match="`out` is float32, which cannot hold every float64"):
        lp.einsum("ij->i", np.ones((3, 4)), out=np.ones(3, np.float32))
    with pytest.raises(ValueError, match="read-only"):
        lp.einsum("ij->i", np.ones((3, 4)), out=np.frombuffer(bytes(24)))


def test_a_chain_starts_where_it_is_cheapest() -> None:
    matrix, vector = np.ones((300, 300)), np.ones(300)
    kernels = lp.einsum_kernels("ij,jk,k->i", matrix, matrix, vector)
    assert [len(knl.default_entrypoint.all_inames()) for knl in kernels] == [2, 2]


def test_axes_that_lie_together_become_one_loop() -> None:
    (knl,) = lp.einsum_kernels("abij,ijcd->abcd", np.ones((2, 3, 4, 5)), np.ones((4, 5, 6, 7)))
    assert [arg.shape for arg in knl.default_entrypoint.args] == [(6, 20), (20, 42), (6, 42)]


def test_a_repeated_call_builds_nothing(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("WARPWRIGHT_DUMP", str(tmp_path))
    assert_as_numpy("qr,r->q", numbers(11, 13), numbers(13))
    (dump,) = tmp_path.iterdir()
    assert "scheduled by" in dump.read_text()
    dump.unlink()
    assert_as_numpy("qr,r->q", numbers(11, 13) + 1, numbers(13))
    assert not dump.exists()


def test_host_arrays_run_on_any_device(device: str) -> None:
    assert_as_numpy("bij,bjk->bik", numbers(5, 4, 3), numbers(5, 3, 6), device=device)


def test_pyopencl_arrays_stay_on_their_queue(queue: Any) -> None:
    arrays = pytest.importorskip("pyopencl.array")
    a, b, x = numbers(70, 40), numbers(40, 90), numbers(90)
    on_a, on_b, on_x = (arrays.to_device(queue, array) for array in (a, b, x))
    found = lp.einsum("ij,jk,k->i", on_a[3::2], on_b, on_x[::-1])
    assert found.queue == queue and (found.get() == a[3::2] @ b @ x[::-1]).all()


@pytest.mark.parametrize("package", ["torch", "cupy"])
def test_the_arrays_of_other_packages(package: str) -> None:
    module = pytest.importorskip(package)
    on_gpu = {"device": "cuda"} if package == "torch" and module.cuda.is_available() else {}
    a, b = numbers(70, 40), numbers(90, 40)
    on_a, on_b = module.asarray(a, **on_gpu), module.asarray(b, **on_gpu)
    found = lp.einsum("ij,jk,ik->i", on_a[::2], on_b.T, module.ones_like(on_a[::2] @ on_b.T))
    assert type(found) is type(on_a) and found.device == on_a.device
    assert found.tolist() == (a[::2] @ b.T).sum(1).tolist()
    assert lp.einsum("ij,ij", on_a, on_a).item() == (a * a).sum()
