"""The units mma and wgmma, which run on every device but use instructions only on a GPU."""

from __future__ import annotations

import re
import warnings
from typing import Any

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import warpwright as lp
from warpwright.diagnostic import LoopyAdvisory

DOMAIN = "{[i, j, k]: 0 <= i < m and 0 <= j < n and 0 <= k < p}"
BFLOAT = ml_dtypes.bfloat16
MMA = {"unit": "mma", "tile": (32, 32, 16), "registers": (2, 4)}
WGMMA = {"unit": "wgmma", "tile": (64, 64, 64), "registers": (2, 16), "vector": 2}
NARROW = {"unit": "wgmma", "tile": (128, 16, 16), "registers": (4, 4)}
TINY = {"unit": "mma", "tile": (16, 8, 16), "registers": (2, 2)}
PACKED = {"left": "packed", "right": "packed"}
SPLIT, TF32 = {"precision": "split"}, {"precision": "tf32"}

#: The type, the options, and an instruction that the code must hold.
PRODUCTS = {
    "half mma": (np.float16, MMA, "mma.sync.aligned.m16n8k16.row.col.f32.f16"),
    "bfloat mma": (BFLOAT, MMA | PACKED, "mma.sync.aligned.m16n8k16.row.col.f32.bf16"),
    "tf32 mma": (np.float32, MMA | TF32, "mma.sync.aligned.m16n8k8.row.col.f32.tf32"),
    "split mma": (np.float32, MMA | SPLIT | PACKED, "mma.sync.aligned.m16n8k16.row.col.f32.bf16"),
    "double mma": (np.float64, MMA | {"vector": 2}, "mma.sync.aligned.m16n8k4.row.col.f64"),
    "widened mma": (np.float32, MMA | {"precision": "double"}, "m16n8k4.row.col.f64"),
    "complex mma": (np.complex128, MMA | {"tile": (32, 32, 8), "vector": 2}, "m16n8k4.row.col.f64"),
    "widened complex mma": (np.complex64, MMA | {"precision": "double"}, "m16n8k4.row.col.f64"),
    "half wgmma": (np.float16, NARROW, "m64n16k16.f32.f16"),
    "bfloat wgmma": (BFLOAT, WGMMA, "m64n64k16.f32.bf16"),
    "tf32 wgmma": (np.float32, NARROW | TF32 | PACKED, "m64n16k8.f32.tf32"),
    "split wgmma": (np.float32, NARROW | SPLIT | PACKED, "m64n16k16.f32.bf16"),
}
OPERANDS = {"a b": "a[i, k]*b[k, j]", "a.T b.T": "a[k, i]*b[j, k]"}


def mapped(dtype: Any, options: Any, term: str = OPERANDS["a b"], **sizes: int) -> Any:
    knl = lp.fix_parameters(lp.make_kernel(DOMAIN, f"c[i, j] = sum(k, {term})"), **sizes)
    knl = lp.add_dtypes(knl, {"a, b": dtype, "c": np.promote_types(dtype, np.float32)})
    return lp.map_contraction(knl, "i", "j", **options)


def cuda_code(knl: Any, capability: int = 90) -> str:
    knl = lp.set_options(knl.copy(target=lp.CudaTarget()), compute_capability=capability)
    return str(lp.generate_code_v2(knl).device_code())


def product(knl: Any, device: str, a: Any, b: Any) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        return knl.executor(device)(a=np.ascontiguousarray(a), b=np.ascontiguousarray(b))[1][0]


def whole_numbers(*shape: int) -> Any:
    """Small enough that every order of summing gives the same result."""
    return np.random.default_rng(sum(shape)).integers(-9, 10, shape).astype(float)


def is_nvidia(device: str) -> bool:
    return '"compute_capability":null' not in lp.Machine.of(device).json


@pytest.fixture(scope="session")
def gpu(device: str) -> str:
    """The name of each device that has matrix instructions."""
    if not is_nvidia(device):
        pytest.skip(f"{device} is no NVIDIA GPU")
    return device


def check_product(knl: Any, device: str, dtype: Any, operands: str, sizes: Any) -> None:
    m, n, p = sizes
    a, b = whole_numbers(m, p), whole_numbers(p, n)
    given = (a, b) if operands == "a b" else (a.T, b.T)
    assert_array_equal(product(knl, device, *(x.astype(dtype) for x in given)), a @ b)


@pytest.mark.parametrize(
    ("dtype", "options"),
    [(np.float64, TINY), (BFLOAT, NARROW | {"tile": (64, 8, 64), "registers": (2, 2)})],
)
def test_the_scheduled_kernel_is_an_ordinary_one(dtype: Any, options: Any) -> None:
    check_product(mapped(dtype, options), "cpu", dtype, "a b", (70, 37, 131))


@pytest.mark.parametrize("operands", OPERANDS)
@pytest.mark.parametrize("name", PRODUCTS)
def test_the_code_holds_the_instruction(name: str, operands: str) -> None:
    dtype, options, instruction = PRODUCTS[name]
    assert instruction in cuda_code(mapped(dtype, options, OPERANDS[operands]))


@pytest.mark.parametrize("stages", [1, 2, 3])
@pytest.mark.parametrize("operands", OPERANDS)
@pytest.mark.parametrize("name", PRODUCTS)
def test_products_on_a_gpu(gpu: str, name: str, operands: str, stages: int) -> None:
    dtype, options, _ = PRODUCTS[name]
    fixed = {"m": 200, "n": 136, "p": 520} if stages == 3 else {}
    knl = mapped(dtype, options, OPERANDS[operands], **fixed)
    if gpu == "opencl" and options["unit"] == "wgmma":
        pytest.skip("OpenCL has no wgmma")
    if stages > 1:
        knl = lp.pipeline_prefetch(knl, stages, align_sources=True)
    for sizes in (
        [fixed.values()] if fixed else [(128, 64, 256), (131, 77, 301), (1, 1, 1), (5, 3, 0)]
    ):
        check_product(knl, gpu, dtype, operands, sizes)


@pytest.mark.parametrize("stages", [1, 3])
@pytest.mark.parametrize("left", ["a[i, k]", "conj(a[i, k])"])
@pytest.mark.parametrize("right", ["b[k, j]", "conj(b[k, j])"])
def test_complex_operands_may_be_conjugated(
    device: str, left: str, right: str, stages: int
) -> None:
    if not is_nvidia(device) and (device, stages) != ("cpu", 1):
        pytest.skip("without the instructions, one device is enough")
    knl = mapped(np.complex128, TINY | {"tile": (16, 8, 4)}, f"{left}*{right}")
    if stages > 1:
        knl = lp.pipeline_prefetch(knl, stages)
    a, b = (whole_numbers(rows, 2 * columns).view(complex) for rows, columns in [(19, 21), (21, 9)])
    expected = (a.conj() if "conj" in left else a) @ (b.conj() if "conj" in right else b)
    assert_array_equal(product(knl, device, a, b), expected)


def test_a_complex_number_is_copied_whole_only_if_it_is_aligned() -> None:
    knl = mapped(np.complex128, MMA, "conj(a[i, k])*b[k, j]")
    for is_aligned, size in [(False, 8), (True, 16)]:
        # Later GPUs copy the aligned tile in bulk.
        code = cuda_code(lp.pipeline_prefetch(knl, 3, align_sources=is_aligned), capability=80)
        assert set(re.findall(r"shared.global \[%0\], \[%1\], (\d+)", code)) == {str(size)}


def test_a_box_counts_the_parts_of_a_double_complex_number() -> None:
    knl = mapped(np.complex128, MMA, m=200, n=136, p=520)
    code = cuda_code(lp.pipeline_prefetch(knl, 3, align_sources=True))
    assert "CUtensorMap of a: boxes of 40 x 32" in code


def test_a_group_outside_a_triangle_skips_its_loop_on_cuda() -> None:
    domain = "{[i, j, k]: 0 <= j <= i < n and 0 <= k < p}"
    knl = lp.make_kernel(domain, "c[i, j] = sum(k, a[i, k]*a[j, k])")
    knl = lp.map_contraction(lp.add_dtypes(knl, {"a": np.float64}), "i", "j", **MMA)
    assert re.search(r"^    for \(int k_tile", cuda_code(knl), re.MULTILINE)
    assert re.search(r"^  for \(int k_tile", lp.generate_code_v2(knl).device_code(), re.MULTILINE)


def test_each_gpu_gets_only_its_own_instructions() -> None:
    double, half = (mapped(*PRODUCTS[name][:2]) for name in ("double mma", "bfloat wgmma"))
    assert "m8n8k4" in cuda_code(double, 80)
    assert "mma" not in cuda_code(double, 75) + cuda_code(half, 80) + cuda_code(half, 100)


def test_aligned_arrays_are_copied_in_boxes_and_packed_ones_in_runs() -> None:
    knl = mapped(BFLOAT, WGMMA | {"right": "packed"}, m=200, n=136, p=520)
    code = cuda_code(lp.pipeline_prefetch(knl, 4, align_sources=True))
    assert "cp.async.bulk.tensor.2d" in code
    assert "cp.async.bulk.shared" in code
    assert "extern __shared__" in code
    code = cuda_code(lp.pipeline_prefetch(knl, 4))
    assert "cp.async.cg" in code
    assert "bulk" not in code


def test_a_block_that_has_lost_its_form_gets_ordinary_code() -> None:
    knl = mapped(np.float64, MMA)
    swapped = lp.tag_inames(knl, {"i_sum_lane": "l.2", "j_sum_subgroup": "l.1"}, force=True)
    shorter = lp.split_iname(knl, "k_inner", 3)
    for changed in (swapped, shorter):
        with pytest.warns(LoopyAdvisory, match="does not have their form"):
            assert "mma.sync" not in cuda_code(changed)


def test_tf32_rounds_its_operands_to_the_nearest(device: str) -> None:
    a = np.array([[1 + 2**-11], [1 + 3 * 2**-11], [1 + 2**-11 + 2**-23], [np.nan]], np.float32)
    found = product(mapped(np.float32, MMA | TF32), device, a, np.ones((1, 1), np.float32))
    assert_array_equal(found[:, 0], [1, 1 + 2**-9, 1 + 2**-10, np.nan])


def hostile_inputs(m: int, n: int, p: int) -> dict[str, tuple[Any, Any]]:
    random = np.random.default_rng(p)
    a, b = random.standard_normal((m, p)), random.standard_normal((p, n))
    wide = 2.0 ** random.integers(-120, 120, p)
    odd_a, odd_b = a.copy(), b.copy()
    odd_a[[0, 1, 2, 2], [0, -1, 0, -1]] = np.inf, np.nan, np.inf, -np.inf
    odd_b[0, :2] = 0, -np.inf
    ones = 2 - 2.0**-23
    leading = np.full((m, p), 2.0**-24 * ones)
    leading[:, ::16] = 1
    return {
        "normal": (a, b),
        "positive": (abs(a), abs(b)),
        "all bits set": (np.full_like(a, ones), np.full_like(b, ones)),
        "largest parts": (
            np.full_like(a, 1 + 2**-8 - 2**-17 + 2**-23),
            np.full_like(b, 1 + 2**-8 - 2**-17),
        ),
        "just under the last place": (leading, np.ones_like(b)),
        "wide range": (a * wide, b / wide[:, None]),
        "edges of the range": (
            np.sign(a) * 2.0**-50 * (1 + abs(a)),
            np.sign(b) * 2.0**-50 * (1 + abs(b)),
        ),
        "subnormal": (a * 2.0**-140, b * 2.0**100),
        "nearly overflowing": (np.full_like(a, np.finfo(np.float32).max), b * 2.0**-20),
        "one term": (a * (np.arange(p) == p // 2), b),
        "not finite": (odd_a, odd_b),
    }


@pytest.mark.parametrize("options", [TINY, WGMMA | PACKED], ids=["mma", "wgmma"])
def test_a_split_product_keeps_the_bound_of_a_plain_one(device: str, options: Any) -> None:
    if not is_nvidia(device) and (device, options) != ("cpu", TINY):
        pytest.skip("without the instructions, one device is enough")
    knl = mapped(np.float32, options | SPLIT)
    for p in (1, 2, 127, 128, 333):
        for case, operands in hostile_inputs(35, 18, p).items():
            a, b = (x.astype(np.float32) for x in operands)
            with np.errstate(invalid="ignore"):
                terms = a.astype(float)[:, :, None] * b.astype(float)
                exact, bound = terms.sum(1), p * 2.0**-24 * abs(terms).sum(1)
            found, finite = product(knl, device, a, b), np.isfinite(exact)
            assert_array_equal(found[~finite], exact[~finite], f"{case}, {p} terms")
            assert (abs(found[finite] - exact[finite]) <= bound[finite]).all(), f"{case}, {p} terms"


@pytest.mark.parametrize(
    ("dtype", "options", "words"),
    [
        (np.float32, MMA, "choose the precision"),
        (np.float64, MMA | SPLIT, "only float32 has a choice"),
        (np.complex64, MMA, "complex64 only in complex128"),
        (np.int32, MMA, "no matrix instruction adds products of int32"),
        (np.complex128, WGMMA, "has no float64"),
        (np.float64, WGMMA, "has no float64"),
        (np.float16, MMA | {"left": "direct"}, '"local" or "packed"'),
        (np.float16, MMA | {"tile": (32, 32, 8)}, r"terms \(8\) must be a multiple"),
        (np.float16, MMA | {"registers": (8, 4)}, "lanes along the rows"),
        (np.float16, WGMMA | {"registers": (2, 8)}, "a quarter of them"),
        (np.float32, MMA | SPLIT | {"tile": (32, 32, 128)}, "at most 64 terms"),
        (np.float32, MMA | SPLIT | {"unit": "lanes"}, "have a choice of `precision`"),
    ],
)
def test_what_no_instruction_computes_is_refused(dtype: Any, options: Any, words: str) -> None:
    with pytest.raises(lp.LoopyError, match=words):
        mapped(dtype, options)


def test_a_sum_that_is_always_short_is_not_split() -> None:
    with pytest.raises(lp.LoopyError, match="128 consecutive values"):
        mapped(np.float32, MMA | SPLIT, p=127)
