"""Each target's code, apart from arithmetic: types, users' text, and use elsewhere."""

from __future__ import annotations

import ctypes
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import warpwright as lp

ROW = "{[i]: 0 <= i < n}"


def run(knl: Any, device: str, **arguments: Any) -> dict[str, Any]:
    return dict(lp.set_options(knl, return_dict=True).executor(device)(**arguments)[1])


def in_groups(knl: Any) -> Any:
    return lp.split_iname(knl, "i", 16, outer_tag="g.0", inner_tag="l.0")


def test_structs_keep_numpys_layout(device: str) -> None:
    padded = np.dtype([("local", "i1"), ("z", "c8"), ("weight", "f8"), ("end", "i2")], align=True)
    knl = lp.make_kernel(
        ROW, "y[i] = x[i].local + imag(x[i].z)*x[i].weight + x[i].end\ncopy[i] = x[i]"
    )
    x = np.array([(1, 2j, 0.5, 300), (-4, 3j, 2, 7)], padded)
    outputs = run(knl, device, x=x)
    assert_array_equal(outputs["y"], [302, 9])
    assert_array_equal(outputs["copy"], x)


@pytest.mark.parametrize("space", ["GLOBAL", "PRIVATE"])
def test_tables_hold_their_values_exactly(device: str, space: str) -> None:
    values = {
        "real": np.array([0.1, -np.inf, np.nan, 5e-324, -0.0, 1e300]),
        "whole": np.array([-(2**63), 2**63 - 1, 0, 1, -1, 2**40]),
        "gamma": np.arange(6, dtype="c8") * (0.1 - 1j),
    }
    tables = [
        lp.TemporaryVariable(
            name,
            initializer=table,
            shape=lp.auto,
            read_only=True,
            address_space=getattr(lp.AddressSpace, space),
        )
        for name, table in values.items()
    ]
    knl = lp.make_kernel(
        "{[i]: 0 <= i < 6}", [f"{name}_out[i] = {name}[i]" for name in values], [*tables, ...]
    )
    outputs = run(knl, device)
    for name, table in values.items():
        assert_array_equal(outputs[f"{name}_out"], table)


def test_temporaries_of_two_types_share_storage(device: str) -> None:
    knl = lp.make_kernel(
        "{[i, j, k, l]: 0 <= i, j, k, l < 4}",
        "<> first[i] = x[i]\ny[j] = first[3 - j]\n<> second[k] = k\nz[l] = second[3 - l]",
        seq_dependencies=True,
    )
    knl = lp.alias_temporaries(knl, ["first", "second"], synchronize_for_exclusive_use=False)
    outputs = run(knl, device, x=np.arange(4.0))
    assert_array_equal([outputs["y"], outputs["z"]], [[3, 2, 1, 0]] * 2)


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int32", "int64", "float32", "complex64"])
def test_no_atomic_update_is_lost(device: str, dtype: str) -> None:
    knl = lp.make_kernel(
        ROW,
        "total[i % 3] = total[i % 3] + x[i]  {atomic}\nturns[0] = turns[0]*sign[i]  {atomic}",
        [lp.GlobalArg("total, turns", np.dtype(dtype), shape=(4,), for_atomic=True), ...],
    )
    x, sign = np.ones(30_003, dtype), np.full(30_003, -1).astype(dtype)
    outputs = run(
        in_groups(knl), device, x=x, sign=sign, total=np.zeros(4, dtype), turns=np.ones(4, dtype)
    )
    assert_array_equal(outputs["total"], np.array([10_001] * 3 + [0]).astype(dtype))
    assert_array_equal(outputs["turns"], np.array([-1, 1, 1, 1]).astype(dtype))


def test_users_code_sees_renamed_variables(device: str) -> None:
    code = lp.CInstruction(
        "i", "half[i] = 2*größe[i]; /* half */", read_variables="größe", assignees="half[i]"
    )
    knl = lp.make_kernel(ROW, [code], [lp.GlobalArg("half, größe", np.int32, shape="n"), ...])
    assert_array_equal(run(knl, device, größe=np.arange(3, dtype="i4"))["half"], [0, 2, 4])


def test_ids_stay_text_in_comments_and_traces(device: str) -> None:
    if device == "ispc":
        pytest.skip("ISPC cannot print a percent sign")
    script = f"""if True:
        import numpy as np, warpwright as lp
        knl = lp.make_kernel("{ROW}", [lp.Assignment("y[i]", "2.5*i", id='*/ "%s" ??/ \\\\')])
        knl = lp.set_options(knl, annotate_inames=True, trace_assignment_values=True)
        knl.executor("{device}")(n=2)
    """
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert printed.stdout.count('*/ "%s" ??/ \\') == 2
    assert "2.5" in printed.stdout


def test_images_are_read_and_written(queue: Any) -> None:
    cl = pytest.importorskip("pyopencl")
    knl = lp.make_kernel(
        "{[r, c]: 0 <= r < 3 and 0 <= c < 5}",
        "y[r, c] = 2*x[r, c] + c",
        [lp.ImageArg("x, y", np.float32, shape=(3, 5))],
    )
    x = np.arange(15, dtype="f4").reshape(3, 5)
    image, y = cl.image_from_array(queue.context, 0 * x, mode="w"), np.empty_like(x)
    knl(queue, x=cl.image_from_array(queue.context, x), y=image)
    cl.enqueue_copy(queue, y, image, origin=(0, 0), region=(5, 3))
    assert_array_equal(y, 2 * x + np.arange(5))


@pytest.mark.parametrize(
    ("generator", "key", "words"),
    [
        ("philox4x32", "make_uint2(7, 11)", [3277648012, 1950963253, 3753793423, 946337476]),
        (
            "threefry4x32",
            "make_uint4(7, 11, 7, 7)",
            [1460126209, 3078824225, 131838661, 1829542246],
        ),
    ],
)
def test_random_numbers_are_loopys(device: str, generator: str, key: str, words: list[int]) -> None:
    suffixes = ["", "_f32", "_f64"]
    lines = [f"y{s}, next{s} = {generator}{s}(make_uint4(-1, 11, 7, 11), {key})" for s in suffixes]
    outputs = {name: y.tolist() for name, y in run(lp.make_kernel("{:}", lines), device).items()}
    assert list(outputs["y"]) == words
    assert_allclose([outputs["y_f32"], outputs["y_f64"]], [np.divide(words, 2**32)] * 2, rtol=1e-7)
    assert [outputs[f"next{s}"] for s in suffixes] == [
        (0, 12, 7, 11),
        (0, 12, 7, 11),
        (1, 12, 7, 11),
    ]


def build(folder: Path, *command: str) -> ctypes.CDLL:
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-o", "built.so", *command, "-lm"], cwd=folder, check=True
    )
    return ctypes.CDLL(str(folder / "built.so"))


def test_entry_points_share_one_file(tmp_path: Path) -> None:
    def divider(name: str, divisor: int) -> Any:
        table = lp.TemporaryVariable(
            "table",
            initializer=np.array([divisor], "i4"),
            shape=lp.auto,
            read_only=True,
            address_space=lp.AddressSpace.GLOBAL,
        )
        arrays = lp.GlobalArg("x", np.int32, shape=(1,))
        return lp.make_kernel(
            "{:}", "x[0] = x[0] // table[0]", [arrays, table], name=name, target=lp.CTarget()
        )

    unit = lp.merge([divider("third", 3), divider("fifth", 5)])
    (tmp_path / "both.c").write_text(lp.generate_code_v2(unit).all_code())
    library, x = build(tmp_path, "both.c"), ctypes.c_int(-100)
    library.third(ctypes.byref(x))
    library.fifth(ctypes.byref(x))
    assert x.value == -7


SERIAL_TASKS = """
#include <stdlib.h>
typedef void Task(void *, int, int, int, int, int, int, int, int, int, int);
void *ISPCAlloc(void **handle, long size, int alignment) {
  return *handle = aligned_alloc(64, size + 64 - size % 64);
}
void ISPCLaunch(void **handle, Task *task, void *data, int x, int y, int z) {
  for (int i = 0; i < x*y*z; ++i) task(data, 0, 1, i, x*y*z, i % x, i / x % y, i / x / y, x, y, z);
}
void ISPCSync(void *handle) { free(handle); }
"""


@pytest.mark.skipif(not shutil.which("ispc"), reason="no ispc")
@pytest.mark.parametrize("occa_mode", [False, True])
def test_ispc_tasks_run_with_streaming_stores(tmp_path: Path, occa_mode: bool) -> None:
    knl = lp.make_kernel(
        ["{[r]: 0 <= r < 3}", ROW, "{[j]: 0 <= j < n}"],
        "t[r, i] = x[i] + r\n... gbarrier\ny[j] = t[2, n - 1 - j]",
        [
            lp.GlobalArg("x, y", np.float32, shape="n"),
            lp.ValueArg("n", np.int32),
            lp.TemporaryVariable("t", shape="3, n", address_space=lp.AddressSpace.GLOBAL),
        ],
        name="mirror",
        seq_dependencies=True,
        target=lp.ISPCTarget(occa_mode=occa_mode),
    )
    knl = lp.split_iname(lp.tag_inames(in_groups(knl), "r:g.1"), "j", 64, inner_tag="l.0")
    (tmp_path / "k.ispc").write_text(
        lp.generate_code_v2(lp.tag_instructions(knl, "!streaming_store")).all_code()
    )
    (tmp_path / "tasks.c").write_text(SERIAL_TASKS)
    subprocess.run(["ispc", "--pic", "--woff", "k.ispc", "-o", "k.o"], cwd=tmp_path, check=True)
    mirror = build(tmp_path, "k.o", "tasks.c").mirror
    x, room = np.arange(150, dtype="f4"), np.zeros(200, "f4")
    aligned = -room.ctypes.data % 64 // 4
    for y in (room[aligned:][:150], room[aligned + 1 :][:150]):
        arrays, n = [ctypes.c_void_p(array.ctypes.data) for array in (x, y)], ctypes.c_int(150)
        mirror(*([None, 0, 0, 0, *arrays, ctypes.byref(n)] if occa_mode else [*arrays, n]))
        assert_array_equal(y, x[::-1] + 2)


def test_the_package_has_the_command() -> None:
    example = Path(__file__).parents[2] / "examples" / "matmul.toml"
    command = [sys.executable, "-m", "warpwright", "emit", str(example), "--target", "cuda"]
    assert (
        "__syncthreads();"
        in subprocess.run(command, capture_output=True, text=True, check=True).stdout
    )
