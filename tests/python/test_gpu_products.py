"""Which GPU recipe a contraction gets, and that it is right at other sizes."""

from __future__ import annotations

import json
from typing import Any

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import warpwright as lp

DOMAIN = "{[i, j, k]: 0 <= i < m and 0 <= j < n and 0 <= k < p}"
LARGE = {"m": 4096, "n": 4096, "p": 4096}
DEEP = {"m": 16, "n": 16, "p": 1 << 16}


def gpu(target: str = "cuda", capability: int | None = 90) -> Any:
    machine = json.loads(lp.Machine.of("cpu").json)
    machine.update(target=target, compute_units=132)
    machine["hardware"].update(is_gpu=True, vector_bytes=16, vector_registers=255, subgroup_size=32)
    machine["hardware"].update(compute_capability=capability)
    machine["limits"].update(
        groups=[2**31 - 1, 65535, 65535], lanes=[1024, 1024, 64], lane_count=1024
    )
    machine["limits"].update(local_bytes=(227 if target == "cuda" else 48) << 10)
    return lp.Machine(json.dumps(machine))


def machine_for(device: str) -> Any:
    """The device itself if it is a GPU. Otherwise the CPU runs what another GPU would."""
    if json.loads(lp.Machine.of(device).json)["hardware"]["is_gpu"]:
        return device
    if device != "cpu":
        pytest.skip(f"{device} is no GPU")
    return gpu("opencl", None)


def gemm(dtype: Any, term: str = "a[i, k]*b[k, j]") -> Any:
    """As a BLAS has it: by columns, with strides as arguments."""
    a, b = ("m, p", "p, n") if "a[i" in term else ("p, m", "n, p")
    arguments = [
        lp.GlobalArg(name, dtype, shape=shape, strides=(1, f"ld{name}"))
        for name, shape in [("a", a), ("b", b), ("c", "m, n")]
    ]
    arguments += [lp.ValueArg("alpha, beta", dtype), lp.ValueArg("lda, ldb, ldc", np.int32), ...]
    return lp.make_kernel(DOMAIN, f"c[i, j] = alpha*sum(k, {term}) + beta*c[i, j]", arguments)


def with_strides(sizes: Any) -> Any:
    return sizes | dict.fromkeys(["lda", "ldb", "ldc"], max(sizes.values()))


def numbers(dtype: Any, *shape: int) -> Any:
    """Whole numbers in columns with gaps between them, whose sums are exact in every order."""
    whole = np.random.default_rng(sum(shape)).integers(-1, 2, (2, shape[0] + 3, *shape[1:]))
    values = whole[0] + 1j * whole[1] if np.dtype(dtype).kind == "c" else whole[0]
    return np.asfortranarray(values.astype(dtype))[:-3]


def first_choice(knl: Any, machine: Any, sizes: Any) -> str:
    return str(lp.schedule_candidates(knl, machine, with_strides(sizes))[0][:2])


@pytest.mark.parametrize(
    ("dtype", "machine", "sizes", "words"),
    [
        (np.float32, {}, LARGE, "three bfloat16 parts, and wgmma"),
        (np.float32, {"target": "opencl"}, LARGE, "three bfloat16 parts, and mma.sync"),
        (np.float32, {"capability": 86}, LARGE, "in registers, in plain float32"),
        (np.float32, {}, LARGE | {"p": 127}, "float32 operands in float64"),
        (np.float32, {}, DEEP, "groups share the terms"),
        (np.float64, {"target": "opencl"}, LARGE, "mma.sync multiplies"),
        (np.float16, {}, LARGE, "wgmma multiplies"),
        (np.complex128, {}, LARGE, "mma.sync multiplies"),
        (np.complex64, {}, LARGE, "complex64 operands in float64"),
        (np.complex128, {"capability": 75}, LARGE, "in registers, in plain complex128"),
    ],
)
def test_the_choice_suits_the_type_and_the_gpu(
    dtype: Any, machine: Any, sizes: Any, words: str
) -> None:
    assert words in first_choice(gemm(dtype), gpu(**machine), sizes)


def test_a_product_and_the_sum_of_its_parts_start_early() -> None:
    def code(sizes: Any, capability: int) -> str:
        knl = lp.auto_schedule(gemm(np.float32), gpu(capability=capability), with_strides(sizes))
        knl = lp.set_options(knl.copy(target=lp.CudaTarget()), compute_capability=capability)
        return str(lp.generate_code_v2(knl).device_code())

    deep = code(DEEP, 90)
    assert deep.count("griddepcontrol.wait") == 2
    assert "__restrict__" not in deep
    assert "griddepcontrol" not in code(DEEP, 80) + code(LARGE, 90)


def test_a_setting_turns_the_split_off(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("WARPWRIGHT_NO_SPLIT", "1")
    assert "split_product" not in first_choice(gemm(np.float32), gpu(), LARGE)


@pytest.mark.parametrize("term", ["a[i, k]*b[k, j]", "conj(a[k, i])*b[j, k]"])
@pytest.mark.parametrize(
    "typical", [LARGE, DEEP, {"m": 256, "n": 256, "p": 256}], ids=["large", "deep", "small"]
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64, ml_dtypes.bfloat16])
def test_a_product_is_right_at_other_sizes(
    device: str, dtype: Any, typical: Any, term: str
) -> None:
    machine, is_plain = machine_for(device), "conj" not in term
    if machine != device and (typical, dtype, is_plain) not in [
        (DEEP, np.float32, True),
        (DEEP, np.complex64, False),
    ]:
        pytest.skip("it takes a GPU's compiler to build large tiles quickly")
    run = lp.auto_schedule(gemm(dtype, term), machine, with_strides(typical)).executor(device)
    for m, n, p in [(131, 260, 333), (3, 5, 70_000), (256, 128, 256), (2, 1, 1)]:
        a, b = (numbers(dtype, *shape[:: 1 if is_plain else -1]) for shape in [(m, p), (p, n)])
        c, wide = (
            numbers(dtype, m, n),
            np.result_type(np.float64, 1j if dtype is np.complex64 else 1),
        )
        left, right = (x.astype(wide) for x in (a, b))
        exact = left @ right if is_plain else left.conj().T @ right.T
        expected = (2 * exact - c.astype(wide)).astype(dtype)
        run(a=a, b=b, c=c, alpha=dtype(2), beta=dtype(-1))
        assert_array_equal(c.astype(wide), expected.astype(wide))


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.float16])
def test_batches_of_triangles(device: str, dtype: Any) -> None:
    machine = machine_for(device)
    if machine != device and dtype is not np.float32:
        pytest.skip("one type is enough without a GPU")
    domain = "{[e, i, j, k]: 0 <= e < count and 0 <= j <= i < n and 0 <= k < p}"
    knl = lp.make_kernel(domain, "c[e, i, j] = sum(k, a[e, i, k]*a[e, j, k])")
    typical = (
        {"count": 8, "n": 1024, "p": 1024} if machine == device else {"count": 2, "n": 16, "p": 64}
    )
    _, reason, knl = lp.schedule_candidates(lp.add_dtypes(knl, {"a": dtype}), machine, typical)[0]
    assert "tiles of" in reason
    a, c = np.ascontiguousarray(numbers(dtype, 3, 150, 140)), np.zeros((3, 150, 150), dtype)
    knl.executor(device)(a=a, c=c)
    assert_array_equal(c, np.tril(np.einsum("eik,ejk->eij", a, a)))
