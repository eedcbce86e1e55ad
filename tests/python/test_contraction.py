"""map_contraction with the units that every device has, against numpy."""

import numpy as np
import pytest

import warpwright as lp

DOMAIN = "{[i, j, k]: 0 <= i < m and 0 <= j < n and 0 <= k < p}"
SIMD = {"unit": "simd", "tile": (6, 16, 5), "registers": (3, 8), "vector": 4}
LANES = {"unit": "lanes", "tile": (8, 12, 5), "registers": (2, 4), "vector": 2}
UNITS = pytest.mark.parametrize("unit", [SIMD, LANES], ids=["simd", "lanes"])
PACKED = {"left": "packed", "right": "packed"}


def mapped(body, unit, domain=DOMAIN, dtypes=None, tags=(), **options):
    kernel = lp.make_kernel(domain, body)
    kernel = lp.add_dtypes(kernel, dtypes or {"a, b": np.float64})
    return lp.map_contraction(lp.tag_inames(kernel, tags), "i", "j", **unit, **options)


def numbers(*shape, dtype=np.float64):
    """Small whole numbers, so that every order of summing gives the same result."""
    return np.random.default_rng(sum(shape)).integers(-9, 10, shape).astype(dtype)


def result(kernel, device="cpu", **arguments):
    return kernel.executor(device)(**arguments)[1][-1]


@UNITS
@pytest.mark.parametrize(
    ("left", "right"), [("direct", "packed"), ("local", "direct"), ("packed", "local")]
)
def test_each_staging_gives_the_product_at_ragged_sizes(unit, left, right):
    kernel = mapped("c[i, j] = sum(k, a[i, k]*b[k, j])", unit, left=left, right=right)
    for m, n, p in [(24, 48, 10), (19, 35, 13), (1, 1, 1), (7, 3, 0), (0, 5, 4)]:
        a, b = numbers(m, p), numbers(p, n)
        np.testing.assert_array_equal(result(kernel, a=a, b=b), a @ b)


@UNITS
def test_it_runs_on_opencl(unit):
    kernel = mapped("c[i, j] = sum(k, a[k, i]*b[j, k])", unit, left="packed")
    a, b = numbers(13, 19), numbers(35, 13)
    np.testing.assert_array_equal(result(kernel, "opencl", a=a, b=b), a.T @ b.T)


@UNITS
def test_operands_and_the_epilogue_are_any_expressions(unit):
    body = """
        <> shift = i - j
        c[i, j] = shift + 2*sum(k, conj(a[i, k])*(k + 1)*(b[k, j] + 0.5))
    """
    kernel = mapped(body, unit, dtypes={"a": np.complex128, "b": np.float64}, right="packed")
    a, b = numbers(9, 7) * (1 + 2j), numbers(7, 21)
    shift = np.subtract.outer(np.arange(9), np.arange(21))
    expected = shift + 2 * (a.conj() * np.arange(1, 8)) @ (b + 0.5)
    np.testing.assert_array_equal(result(kernel, a=a, b=b), expected)


@UNITS
@pytest.mark.parametrize("tags", [(), "e:g.2"], ids=["in turn", "on groups"])
def test_batches_and_several_summed_loops(unit, tags):
    domain = (
        "{[e, i, j, k, l]: 0 <= e < 3 and 0 <= i < m and 0 <= j < n and 0 <= k < p and 0 <= l < 2}"
    )
    body = "c[e, i, j] = sum((k, l), a[e, l, i, k]*b[l, k, j])"
    a, b = numbers(3, 2, 10, 7), numbers(2, 7, 17)
    actual = result(mapped(body, unit, domain, tags=tags, **PACKED), a=a, b=b)
    np.testing.assert_array_equal(actual, np.einsum("elik,lkj->eij", a, b))


@UNITS
def test_a_triangle_with_other_first_values_leaves_the_rest_alone(unit):
    domain = "{[i, j, k]: 2 <= i < n and 1 <= j <= i and 3 <= k < p}"
    kernel = mapped("c[i, j] = c[i, j] + sum(k, a[i, k]*b[j, k])", unit, domain, {"a, b, c": float})
    a, b, c = numbers(23, 11), numbers(23, 11) + 1, numbers(23, 23)
    i, j = np.indices(c.shape)
    expected = np.where((i >= 2) & (j >= 1) & (j <= i), c + a[:, 3:] @ b[:, 3:].T, c)
    np.testing.assert_array_equal(result(kernel, a=a, b=b, c=c), expected)


@UNITS
def test_padding_does_not_turn_an_infinity_into_nan(unit):
    a, b = np.ones((5, 3)), np.ones((3, 7))
    a[4, 2] = b[2, 6] = np.inf
    actual = result(mapped("c[i, j] = sum(k, a[i, k]*b[k, j])", unit), a=a, b=b)
    expected = np.full((5, 7), 3.0)
    expected[4, :] = expected[:, 6] = np.inf
    np.testing.assert_array_equal(actual, expected)


def test_narrow_factors_multiply_in_the_type_of_the_product():
    dtypes = {"a": np.float32, "b, s": np.int8}
    kernel = mapped("c[i, j] = sum(k, a[i, k]*b[k, j]*s[j])", SIMD, dtypes=dtypes)
    b, s = np.full((2, 3), 100, np.int8), np.full(3, 100, np.int8)
    assert (result(kernel, a=np.ones((1, 2), np.float32), b=b, s=s) == 20000).all()


@pytest.mark.parametrize(
    ("domain", "body", "options", "words"),
    [
        (DOMAIN, "c[i, j] = sum(k, a[i, k] + b[k, j])", {}, "holds a contraction"),
        (DOMAIN, "c[i, j] = sum(k, a[i, j]*b[k, j])", {}, "holds a contraction"),
        (DOMAIN, "c[i, j] = sum(k, a[i, k]*b[k, j]) if i > j else 0", {}, "under no `if`"),
        (DOMAIN, "a[i, j] = sum(k, a[i, k]*b[k, j])", {}, "writes in the same loops"),
        (DOMAIN[:-1] + " and k <= i}", "c[i, j] = sum(k, a[i, k]*b[k, j])", {}, "form tiles"),
        (DOMAIN, "c[i, j] = sum(k, a[i, k]*b[k, j])", {"tags": "i:l.0"}, "is tagged l.0"),
        (DOMAIN, "c[i, j] = sum(k, a[i, k]*b[k, j])", {"group_axes": (0, 0)}, "must differ"),
    ],
)
def test_what_cannot_be_tiled_is_refused(domain, body, options, words):
    with pytest.raises(lp.LoopyError, match=words):
        mapped(body, SIMD, domain, **options)


@UNITS
@pytest.mark.parametrize("condition", ["i < t and j < t", "i >= t and j >= t", "j < t or i == 3"])
def test_a_condition_may_leave_whole_packed_tiles_without_results(unit, condition):
    body = f"c[i, j] = sum(k, a[i, k]*b[k, j]) {{if=({condition})}}"
    dtypes = {"a, b": np.float64, "t": np.int32}
    kernel = mapped(body, unit, dtypes=dtypes, **PACKED)
    a, b, c = numbers(20, 7), numbers(7, 40), np.zeros((20, 40))
    kernel(a=a, b=b, c=c, t=13)
    chosen = np.vectorize(lambda i, j: eval(condition, {"i": i, "j": j, "t": 13}))
    np.testing.assert_array_equal(c, np.where(chosen(*np.indices(c.shape)), a @ b, 0))


def test_a_triangle_still_limits_other_statements_in_its_outer_loop():
    kernel = lp.make_kernel(
        ["{[t, i, j]: 0 <= j < i <= t < 4 and j < 4 and i >= 0}", "{[k]: 0 <= k < 5}"],
        "c[t, i, j] = sum(k, a[i, k]*b[k, j])\nseen[t] = 1",
        [lp.GlobalArg("a, b, c", np.float64, shape=lp.auto), lp.GlobalArg("seen", np.int32, (4,))],
    )
    kernel = lp.add_inames_for_unused_hw_axes(lp.map_contraction(kernel, "i", "j", **SIMD))
    seen = np.zeros(4, np.int32)
    kernel(a=numbers(4, 5), b=numbers(5, 3), seen=seen)
    assert list(seen) == [0, 1, 1, 1]


def test_a_packed_batch_takes_only_the_room_that_it_needs():
    domain = "{[e, i, j, k]: 0 <= e < count and 0 <= i < m and 0 <= j < n and 0 <= k < p}"
    kernel = lp.make_kernel(domain, "c[e, i, j] = sum(k, a[e, i, k]*b[e, k, j])")
    kernel = lp.split_iname(lp.add_dtypes(kernel, {"a, b": float}), "e", 1 << 30, inner_tag="g.2")
    a, b = numbers(2, 10, 7), numbers(2, 7, 17)
    actual = result(lp.map_contraction(kernel, "i", "j", **SIMD, **PACKED), a=a, b=b)
    np.testing.assert_array_equal(actual, a @ b)


def test_a_tile_that_fills_the_stack_leaves_the_sums_in_registers():
    unit = {"unit": "simd", "tile": (66, 64, 128), "registers": (6, 32), "vector": 8}
    kernel = mapped("c[i, j] = sum(k, a[i, k]*b[k, j])", unit, left="direct")
    code = lp.generate_code_v2(kernel.copy(target=lp.CTarget())).device_code()
    assert "double b_tile[8192]" in code
    assert "double8 acc_0, " in code


def test_a_band_that_ends_before_its_loop_is_packed(device: str) -> None:
    knl = lp.make_kernel(
        "{[i, j, k]: 0<=i<n and i mod 2 = 0 and 0<=j<m and i-2<=j<=i+1 and 0<=k<3}",
        "y[i, j] = sum(k, a[i, k]*b[j, k])",
        [
            *(
                lp.GlobalArg(name, np.int32, shape)
                for name, shape in [("a", "n, 3"), ("b", "m, 3")]
            ),
            lp.GlobalArg("y", np.int32, "n, m"),
            ...,
        ],
    )
    knl = lp.map_contraction(
        knl, "j", "i", unit="lanes", tile=(2, 4, 3), registers=(1, 2), left="packed", right="packed"
    )
    a, b = (np.arange(3 * rows, dtype=np.int32).reshape(rows, 3) for rows in (16, 18))
    i, j = np.ogrid[:16, :18]
    in_band = (i % 2 == 0) & (i - 2 <= j) & (j <= i + 1)
    _, (y,) = knl.executor(device)(a=a, b=b, y=np.zeros((16, 18), np.int32))
    assert np.array_equal(y, np.where(in_band, a @ b.T, 0))
