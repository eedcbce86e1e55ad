"""Arguments, sizes and outputs of a call, with numpy arrays on every device."""

from __future__ import annotations

import subprocess
import sys
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import warpwright as lp


@pytest.fixture(params=["cpu", "opencl", "cuda"])
def where(request: pytest.FixtureRequest) -> str:
    try:
        doubler().executor(request.param)
    except lp.LoopyError as error:
        pytest.skip(str(error))
    return str(request.param)


def kernel(domain: str, body: str, *arguments: Any, **options: Any) -> Any:
    return lp.make_kernel(domain, body, [*arguments, ...], lang_version=(2018, 2), **options)


def doubler(*arguments: Any, **options: Any) -> Any:
    return kernel("{[i]: 0<=i<n}", "y[i] = 2*x[i]", *arguments, **options)


def output(knl: Any, where: str, **arguments: Any) -> Any:
    _, (only,) = knl.executor(where)(**arguments)
    return only


def test_one_executor_serves_many_sizes_and_types(where: str) -> None:
    execute = doubler().executor(where)
    for _ in range(2):
        for dtype in ("f4", "i8", "f8", "c16"):
            for size in range(12):
                x = np.arange(size).astype(dtype)
                (y,) = execute(x=x)[1]
                assert y.dtype == dtype
                assert_array_equal(y, 2 * x)


def test_a_given_output_is_filled_in_place(where: str) -> None:
    y = np.zeros(3)
    assert output(doubler(), where, x=np.arange(3.0), y=y) is y
    assert_array_equal(y, [0, 2, 4])


def test_outputs_come_in_argument_order_or_by_name() -> None:
    knl = kernel("{[i]: 0<=i<2}", "b[i] = 1\na[i] = 2", lp.GlobalArg("b, a", np.int32, shape=2))
    event, outputs = knl()
    assert event is None
    assert_array_equal(outputs, [[1, 1], [2, 2]])
    assert list(lp.set_options(knl, return_dict=True)()[1]) == ["b", "a"]


@pytest.mark.parametrize(
    ("shape", "given", "n", "m"),
    [
        ("n + 2, m", (7, 3), 5, 3),
        ("2*n, 3*m + 1", (8, 7), 4, 2),
        ("n + m, n - m", (7, 3), 5, 2),
        ("n, n*m", (3, 12), 3, 4),
        ("(n + 3)//4, n, m", (2, 5, 1), 5, 1),
    ],
)
def test_sizes_are_solved_from_shapes(shape: str, given: tuple[int, ...], n: int, m: int) -> None:
    knl = kernel("{:}", "sizes[0] = n\nsizes[1] = m", lp.GlobalArg("x", np.float64, shape=shape))
    assert_array_equal(output(knl, "cpu", x=np.zeros(given)), [n, m])


def test_a_size_that_a_shape_leaves_open_is_asked_for() -> None:
    knl = kernel("{:}", "size[0] = n", lp.GlobalArg("x", np.float64, shape="(n + 3)//4"))
    with pytest.raises(TypeError, match="`n`"):
        knl(x=np.zeros(2))
    assert_array_equal(output(knl, "cpu", x=np.zeros(2), n=6), [6])


def test_a_size_is_solved_from_a_stride(where: str) -> None:
    knl = kernel(
        "{[i, j]: 0<=i<n and 0<=j<2}",
        "y[i, j] = x[i, j]",
        lp.GlobalArg("x", np.float64, shape="n, 2", strides="pitch, 1"),
    )
    whole = np.arange(15.0).reshape(3, 5)
    assert_array_equal(output(knl, where, x=whole[:, 1:3]), whole[:, 1:3])
    assert_array_equal(output(knl, where, x=whole[:1, 1:3]), whole[:1, 1:3])


def strided_doubler() -> Any:
    return doubler(lp.GlobalArg("x, y", np.float64, shape="n", strides=(lp.auto,)))


@pytest.mark.parametrize("step", [1, 3, -1, -2])
def test_automatic_strides_take_any_view(where: str, step: int) -> None:
    x, y, want = np.arange(12.0), np.full(12, -1.0), np.full(12, -1.0)
    want[::step] = 2 * x[::step]
    output(strided_doubler(), where, x=x[::step], y=y[::step])
    assert_array_equal(y, want)
    assert_array_equal(output(strided_doubler(), where, x=x[::step]), 2 * x[::step])


def test_fortran_order(where: str) -> None:
    knl = kernel("{[i, j]: 0<=i<n and 0<=j<m}", "y[i, j] = x[i, j]", default_order="F")
    x = np.asfortranarray(np.arange(6.0).reshape(2, 3))
    y = output(knl, where, x=x)
    assert y.flags.f_contiguous
    assert_array_equal(y, x)


def test_what_a_kernel_leaves_unwritten_is_zero_or_kept(where: str) -> None:
    knl = kernel("{[i]: 0<=i<n}", "y[2*i] = 1", lp.GlobalArg("y", np.int32, shape="2*n"))
    execute = knl.executor(where)
    for _ in range(3):
        (y,) = execute(n=50)[1]
        assert_array_equal(y, [1, 0] * 50)
        y[:] = 7
    assert_array_equal(execute(y=y)[1][0], [1, 7] * 50)


def test_arrays_without_axes(where: str) -> None:
    knl = kernel("{:}", "y = x + 1", lp.GlobalArg("x, y", np.float64, shape=()))
    for x in (np.array(2.0), np.float64(2)):
        y = output(knl, where, x=x)
        assert (y.shape, y) == ((), 3)


def test_scalars_are_converted_to_the_declared_type(where: str) -> None:
    knl = lp.add_dtypes(kernel("{:}", "y[0] = a*k"), {"a": np.float32, "k": np.int16})
    for a, k in [(1.5, 2), (np.float64(1.5), np.int64(2)), (np.array(3), True)]:
        assert_array_equal(output(knl, where, a=a, k=k), [3])


def test_struct_arguments(where: str) -> None:
    pair = np.dtype([("count", np.int32), ("weight", np.float64)], align=True)
    knl = kernel("{[i]: 0<=i<n}", "y[i] = x[i].count*x[i].weight + s.weight")
    x = np.array([(2, 1.5), (3, 2.0)], pair)
    assert_array_equal(output(knl, where, x=x, s=x[1]), [5, 8])


def test_separate_axes(where: str) -> None:
    knl = kernel(
        "{[i]: 0<=i<n}",
        "y[0, i] = x[1, i]\ny[1, i] = x[0, i]",
        lp.GlobalArg("x, y", np.float64, shape="2, n", dim_tags="sep, c"),
    )
    x = np.arange(6.0).reshape(2, 3)
    for given in (x, list(x)):
        assert_array_equal(knl.executor(where)(x=given)[1], x[::-1])


def test_host_loops_and_global_temporaries(where: str) -> None:
    knl = kernel(
        "{[t, i, j]: 0<=t<steps and 0<=i,j<n}",
        """
        for t
            old[i] = x[i]  {id=save, dep=*}
            ... gbarrier  {id=saved, dep=save}
            x[j] = old[(j + 1) % n] + t  {id=shift, dep=saved}
            ... gbarrier  {dep=shift}
        end
        """,
        lp.GlobalArg("x", np.float64, shape="n"),
        lp.TemporaryVariable("old", np.float64, shape="n", address_space=lp.AddressSpace.GLOBAL),
    )
    knl = lp.tag_inames(knl, {"i": "g.0", "j": "g.0"})
    x = np.arange(7.0)
    assert_array_equal(output(knl, where, x=x.copy(), steps=3), np.roll(x, -3) + 3)


# Overlapping, read-only and misaligned arrays


def test_inputs_are_read_as_they_were_at_the_call(where: str) -> None:
    reverse = kernel("{[i]: 0<=i<n}", "y[i] = x[n - 1 - i]")
    both = np.arange(100.0)
    assert_array_equal(output(reverse, where, x=both, y=both), np.arange(100.0)[::-1])
    both = np.arange(100.0)
    assert_array_equal(output(doubler(), where, x=both[:-1], y=both[1:]), 2 * np.arange(99.0))


def two_outputs() -> Any:
    return kernel(
        "{[i]: 0<=i<n}",
        "a[i] = 1\nb[i] = 2",
        lp.GlobalArg("a, b", np.float64, shape="n", strides=(lp.auto,)),
    )


def test_overlapping_outputs_are_refused(where: str) -> None:
    both = np.zeros(6)
    with pytest.raises(ValueError, match="`a` and `b`"):
        two_outputs().executor(where)(a=both[:4], b=both[2:])


def test_interleaved_outputs_do_not_overlap(where: str) -> None:
    both = np.zeros(6)
    two_outputs().executor(where)(a=both[::2], b=both[1::2])
    assert_array_equal(both, [1, 2] * 3)


def test_an_output_that_overlaps_itself_is_refused() -> None:
    y = np.lib.stride_tricks.as_strided(np.zeros(1), (4,), (0,))
    with pytest.raises(ValueError, match="`y`"):
        strided_doubler()(x=np.arange(4.0), y=y)


def test_read_only_arrays_are_inputs_only(where: str) -> None:
    frozen = np.arange(3.0)
    frozen.flags.writeable = False
    execute = doubler().executor(where)
    assert_array_equal(execute(x=frozen, y=np.zeros(3))[1][0], [0, 2, 4])
    with pytest.raises(ValueError, match="`y` is read-only"):
        execute(x=frozen, y=frozen)


def test_misaligned_arrays(where: str) -> None:
    x, y = (np.zeros(8 * 100 + 1, np.uint8)[1:].view(np.float64) for _ in range(2))
    x[:] = np.arange(100)
    assert_array_equal(output(doubler(), where, x=x, y=y), 2 * np.arange(100))


def test_vectors_need_no_alignment(where: str) -> None:
    knl = kernel(
        "{[i, v]: 0<=i<n and 0<=v<4}",
        "y[i, v] = 2*x[i, v]",
        lp.GlobalArg("x, y", np.float32, shape="n, 4", dim_tags="c, vec"),
    )
    x = np.arange(41, dtype=np.float32)[1:].reshape(10, 4)
    assert_array_equal(output(lp.tag_inames(knl, "v:vec"), where, x=x), 2 * x)


# Refusals

X = np.zeros(4, np.float32)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"x": X.astype("f8"), "a": 1}, TypeError, "`x`.*float64.*float32"),
        ({"x": X.astype(">f4"), "a": 1}, TypeError, "`x`"),
        ({"x": [1.0, 2.0], "a": 1}, TypeError, "`x`"),
        ({"x": X, "a": X}, TypeError, "`a`"),
        ({"x": X, "a": "one"}, TypeError, "`a`"),
        ({"x": X, "a": 1j}, TypeError, "`a`"),
        ({"x": X}, TypeError, "`a`"),
        ({"x": X, "a": 1, "yy": X}, TypeError, "`yy`"),
        ({"x": X, "a": 1, "n": 4.5}, TypeError, "`n`"),
        ({"a": 1, "n": 4}, lp.LoopyError, "`x`"),
        ({"x": X, "a": 1, "n": 2**32 + 4}, ValueError, "`n`.*int32"),
        ({"x": X, "a": 1, "n": 3}, ValueError, r"`x`.*\(4,\).*\(3,\)"),
        ({"x": X, "a": 1, "y": X[:3].copy()}, ValueError, "`y`"),
        ({"x": X.reshape(2, 2), "a": 1}, ValueError, "`x`"),
        ({"x": X[::2], "a": 1}, ValueError, "`x`.*strides"),
        ({"x": X[:1], "a": 1}, ValueError, "assum.*n = 1"),
    ],
)
def test_wrong_arguments_are_named(arguments: Any, error: type[Exception], words: str) -> None:
    knl = kernel("{[i]: 0<=i<n}", "y[i] = a*x[i]", assumptions="n >= 2")
    execute = lp.add_dtypes(knl, {"a, x": np.float32}).executor("cpu")
    execute(x=X, a=1)
    with pytest.raises(error, match=words):
        execute(**arguments)


def test_an_untyped_python_scalar_is_refused() -> None:
    with pytest.raises(lp.LoopyError, match="`a`"):
        kernel("{[i]: 0<=i<n}", "y[i] = a*x[i]")(x=X, a=2.0)


def test_indices_past_the_index_type_are_right_or_refused() -> None:
    def corner(**options: Any) -> Any:
        return kernel(
            "{:}",
            "y[0] = x[n - 1, m - 1]",
            lp.GlobalArg("x", np.int8, shape="n, m"),
            assumptions="n, m >= 1",
            **options,
        )

    x = np.zeros((2**16, 2**15 + 1), np.int8)
    x[-1, -1] = 5
    with pytest.raises(ValueError, match=r"(?s)`x`.*index_dtype"):
        corner()(x=x)
    assert_array_equal(output(corner(index_dtype=np.int64), "cpu", x=x), [5])


def test_an_output_too_large_to_exist_is_refused() -> None:
    knl = kernel("{[i, j, k]: 0<=i,j,k<n}", "y[i, j, k] = 1", index_dtype=np.int64)
    with pytest.raises(ValueError, match="`y`"):
        knl(n=2**40)


def test_limits_are_checked_before_the_launch(where: str) -> None:
    if where == "cpu":
        pytest.skip("the CPU takes groups of any size")
    wide = lp.split_iname(doubler(), "i", 2**14, outer_tag="g.0", inner_tag="l.0")
    with pytest.raises(lp.LoopyError, match="16384 lanes"):
        output(wide, where, x=np.zeros(2**14))
    staged = lp.split_iname(doubler(), "i", 2**22, outer_tag="g.0")
    staged = lp.add_prefetch(
        staged, "x", "i_inner", default_tag=None, temporary_address_space=lp.AddressSpace.LOCAL
    )
    with pytest.raises(lp.LoopyError, match="bytes of local memory"):
        output(staged, where, x=np.zeros(4))
    repeated = kernel(
        "{[t, i, j]: 0<=t<n and 0<=i,j<4194304}",
        "for t\n <float64> tile[i] = t\n y[t] = sum(j, tile[j])\n ... gbarrier\nend",
        seq_dependencies=True,
    )
    with pytest.raises(lp.LoopyError, match="bytes of local memory"):
        output(lp.set_temporary_address_space(repeated, "tile", "local"), where, n=2)


def test_a_group_of_a_thousand_lanes(where: str) -> None:
    wide = lp.split_iname(doubler(), "i", 1024, outer_tag="g.0", inner_tag="l.0")
    assert_array_equal(output(wide, where, x=np.arange(3000.0)), 2 * np.arange(3000.0))


def test_lanes_with_large_private_arrays_are_right_or_refused(where: str) -> None:
    knl = kernel(
        "{[lane, i, j]: 0<=lane<64 and 0<=i,j<100000}",
        "for lane\n t[i] = lane\n y[lane] = sum(j, t[7*j % 100000])\nend",
        lp.TemporaryVariable("t", np.int32, shape=100000, address_space=lp.AddressSpace.PRIVATE),
    )
    try:
        y = output(lp.tag_inames(knl, "lane:l.0"), where)
    except lp.LoopyError as error:
        assert "bytes of private memory" in str(error)
    else:
        assert_array_equal(y, 100000 * np.arange(64))


def test_a_huge_private_array_does_not_overflow_the_stack() -> None:
    knl = kernel("{[i, j]: 0<=i,j<4000000}", "<> t[i] = i\ny[0] = sum(j, t[3999999 - j] % 2)")
    knl = lp.set_temporary_address_space(knl, "t", "private")
    assert_array_equal(output(knl, "cpu"), [2_000_000])


def test_array_packages_are_imported_by_their_users_only() -> None:
    script = """if True:
        import sys, numpy, warpwright
        warpwright.make_kernel("{[i]: 0<=i<n}", "y[i] = x[i]")(x=numpy.zeros(3))
        assert not {"pyopencl", "torch", "cupy"} & set(sys.modules)
        """
    subprocess.run([sys.executable, "-c", script], check=True)
