"""`warpwright.profile` and `warpwright profile`: results, arguments, faults and files."""

import json
import os
import pickle
import pty
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from opencl_corpus import FOLDER, command

import warpwright as lp
from warpwright.diagnostic import BuildError, DeviceError, LimitError, LoopyIndexError
from warpwright.profile import (
    get_opencl_kernel_static_instcounts,
    instrument_opencl_kernel,
    profile_kernel,
    profile_opencl_device,
    profile_opencl_kernel,
)

pytestmark = [
    pytest.mark.usefixtures("queue"),
    pytest.mark.skipif(not shutil.which("clang-15"), reason="clang-15 is not installed"),
]

SOURCE = """\
typedef struct { char tag; struct { uint rows; float scale; } shape; double2 ends; } Plan;

__kernel void gather(__global const float *x, __global const int *at, __global float *y, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  if (x[at[i]] > 0)
    y[i] = 2 * x[at[i]]; // <b>
}

__kernel void show(Plan plan, __constant Plan *plans, __global float3 *v, ulong big) {
  if (get_global_id(0) == 1)
    printf("%d %u %g %g %u %g %lu\\n", plan.tag, plan.shape.rows, plan.shape.scale, plan.ends.y,
           plans[1].shape.rows, v[1].z, big);
}

__kernel void spin(volatile __global int *flag) { while (*flag); }

__kernel void wild(ulong address) { *(volatile __global int *)address = 1; }
"""

IN_ORDER = {"n": 64, "at": np.arange(64), "x": 1.0}


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("my kernels") / "é.cl"
    path.write_text(SOURCE)
    return path


@pytest.fixture
def no_clang(monkeypatch):
    monkeypatch.setenv("WARPWRIGHT_CLANG", "no-such-clang")


def gather(file, **options):
    return profile_opencl_kernel(file, "gather", 64, 16, **options)


def written(folder, text):
    (path := folder / "k.cl").write_text(text)
    return path


def counts(profile):
    return [sample["instcounts"] for sample in profile["results"]]


def test_results_have_the_keys_of_oclude(file):
    arguments = {**IN_ORDER, "n": 40}
    profile = gather(file, samples=3, instcounts=True, timeit=True, arguments=arguments)
    assert list(profile) == ["original file", "instrumented file", "kernel", "results"]
    assert (profile["original file"], profile["kernel"]) == (str(file), "gather")
    assert os.path.isfile(profile["instrumented file"])
    assert pickle.loads(pickle.dumps(profile)) == profile
    for sample in profile["results"]:
        assert list(sample["timeit"]) == ["hostcode", "device", "transfer"]
        assert sample["timeit"]["hostcode"] >= sample["timeit"]["device"] > 0
        counted = sample["instcounts"]
        assert len(counted) == 73
        assert (counted["ret"], counted["fmul"], counted["load global"]) == (64, 40, 160)
    times = sorted(sample["timeit"]["device"] for sample in profile["results"])
    assert [profile.summary["device"][key] for key in ("minimum", "median", "maximum")] == times
    nothing = gather(file)
    assert (nothing["results"], nothing["instrumented file"]) == (None, None)


def test_lines_have_their_own_counts(file):
    profile = gather(file, instcounts=True, arguments={**IN_ORDER, "n": 40})
    lines = {line["line"]: line for line in profile.lines}
    assert lines[5]["instcounts"]["icmp"] == 64
    assert lines[7]["instcounts"]["fmul"] == lines[6]["instcounts"]["fcmp"] == 40
    assert lines[5]["source"] == "  if (i >= n) return;"
    assert sum(line["instructions"] for line in profile.lines) == sum(counts(profile)[0].values())
    assert "// &lt;b&gt;" in profile.to_html()


def test_static_counts_take_each_block_once():
    found = get_opencl_kernel_static_instcounts(FOLDER / "control.cl", "nested_helpers")
    assert (len(found), found["ret"], found["srem"], found["call"]) == (73, 4, 2, 7)


def test_a_seed_decides_each_sample(file):
    def products(seed):
        profile = gather(file, samples=4, instcounts=True, seed=seed, arguments={"n": 64})
        return [sample["fmul"] for sample in counts(profile)]

    assert products(1) == products(1) != products(2)
    assert len(set(products(1))) > 1


def test_directions_come_from_the_accesses(file):
    [sample] = gather(file, fine_mem_handling=True, arguments=IN_ORDER)["results"]
    assert sample == {"bytes": {"in": 256 + 256 + 4, "out": 256}}


def test_arguments_can_be_fixed_in_every_way(file, tmp_path, capfd):
    layout = {"names": ["rows"], "formats": ["u4"], "offsets": [4], "itemsize": 32}
    np.save(tmp_path / "v.npy", np.arange(6.0).reshape(2, 3))
    arguments = {
        "plan": [-3, 0, 0.5, 1, 2.5],
        "plan.shape.rows": {"range": (9, 10)},
        "plans": np.array([(5,), (6,)], np.dtype(layout)),
        "v": tmp_path / "v.npy",
        "big": 2**64 - 1,
    }
    profile_opencl_kernel(file, "show", 2, arguments=arguments)
    assert f"-3 9 0.5 2.5 6 5 {2**64 - 1}\n" in capfd.readouterr().err


def test_without_clang_the_arguments_are_the_same(file, capfd, monkeypatch):
    profile_opencl_kernel(file, "show", 200, timeit=True)
    expected = capfd.readouterr().err.splitlines()[-1]
    monkeypatch.setenv("WARPWRIGHT_CLANG", "no-such-clang")
    profile_opencl_kernel(file, "show", 200, timeit=True)
    assert capfd.readouterr().err.splitlines()[-1] == expected
    assert len(expected.split()) == 7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"arguments": {"m": 1}}, "no argument named `m`"),
        ({"arguments": {"n": 1.5}}, "1.5 is no `int`"),
        ({"arguments": {"n": 2**31}}, "2147483648 is no `int`"),
        ({"arguments": {"n": {"length": 4}}}, "only a pointer has a length"),
        ({"arguments": {"at": {"range": (3, 3)}}}, "no `int` lies from 3 up to 3"),
        ({"arguments": {"x": {"length": 2**50}}}, "`x` needs 4503599627370496 bytes"),
        ({"arguments": {"x": {"size": 4}}}, "no option `size`"),
        ({"lsize": 48}, "lsize 48 must divide gsize 64"),
        ({"gsize": 0}, "gsize must be"),
        ({"samples": 0}, "samples must be"),
        ({"platform_id": 9}, "no OpenCL platform 9"),
        ({"kernel": "scatter"}, "its kernels are `gather`, `show`, `spin`, `wild`"),
    ],
)
def test_mistakes_are_named(file, options, message):
    with pytest.raises(lp.LoopyError, match=message):
        profile_opencl_kernel(**{"file": file, "kernel": "gather", "gsize": 64, **options})


def test_an_overrun_names_its_line_and_the_length_that_it_needs(file):
    reads = "é.cl:6: reads past the end of `x`, which has 60 elements and needs at least 64"
    with pytest.raises(LoopyIndexError, match=reads):
        gather(file, timeit=True, arguments={**IN_ORDER, "x": {"length": 60}})
    with pytest.raises(LoopyIndexError, match=r"reads before the start of `x`(.|\n)*--range"):
        gather(file, timeit=True, arguments={**IN_ORDER, "at": -(10**9)})


def test_a_loop_that_runs_off_its_array_is_an_overrun(tmp_path):
    text = "int at(__global int *x, long i) { return x[i]; }\n"
    text += "__kernel void k(__global int *x) { long i = 0; while (at(x, i) != -1) ++i; *x = i; }"
    with pytest.raises(LoopyIndexError, match=r"k\.cl:1: reads past the end of `x`"):
        profile_opencl_kernel(written(tmp_path, text), "k", 4, instcounts=True)


def test_a_switch_around_a_barrier_gives_no_wrong_counts(tmp_path):
    text = "__kernel void k(__global float *x, int n) { switch (get_global_id(0) / n) {"
    text += "case 0: barrier(CLK_GLOBAL_MEM_FENCE); *x /= 3; break; case 1: *x = 2; } }"
    file = written(tmp_path, text)
    whole = profile_opencl_kernel(file, "k", 64, 16, instcounts=True, arguments={"n": 16})
    assert (counts(whole)[0]["fdiv"], counts(whole)[0]["store global"]) == (16, 32)
    with pytest.raises(lp.LoopyError, match="only some work-items of a group reach a barrier"):
        profile_opencl_kernel(file, "k", 64, 16, instcounts=True, arguments={"n": 8})


def test_a_return_before_a_barrier_gives_no_wrong_counts(tmp_path):
    body = "if (get_global_id(0) >= n) return; barrier(CLK_GLOBAL_MEM_FENCE); *x /= 3;"
    file = written(tmp_path, f"__kernel void k(__global float *x, int n) {{{body}}}")
    whole = profile_opencl_kernel(file, "k", 64, 16, instcounts=True, arguments={"n": 32})
    assert counts(whole)[0]["fdiv"] == 32
    with pytest.raises(lp.LoopyError, match="only some work-items of a group reach a barrier"):
        profile_opencl_kernel(file, "k", 64, 16, instcounts=True, arguments={"n": 40})


@pytest.mark.usefixtures("no_clang")
def test_without_clang_the_margins_show_an_overrun(file):
    with pytest.raises(LoopyIndexError, match="writes past the end of `y`"):
        gather(file, timeit=True, arguments={**IN_ORDER, "y": {"length": 63}})
    with pytest.raises(LoopyIndexError, match="reads outside"):
        gather(file, timeit=True, arguments={**IN_ORDER, "x": {"length": 63}})
    with pytest.raises(BuildError, match="apt install clang-15"):
        gather(file, instcounts=True)


@pytest.mark.usefixtures("no_clang")
def test_a_crash_is_not_a_timeout(file):
    with pytest.raises(DeviceError, match=r"`wild` crashed(.|\n)*address = 8(.|\n)*--set"):
        profile_opencl_kernel(file, "wild", 1, arguments={"address": 8})
    with pytest.raises(LimitError, match="`spin` timed out"):
        profile_opencl_kernel(file, "spin", 1, timeout=0.5, arguments={"flag": 1})


@pytest.mark.parametrize("clang", ["clang-15", "no-such-clang"])
def test_a_compile_error_has_the_message_and_the_line(tmp_path, monkeypatch, clang):
    monkeypatch.setenv("WARPWRIGHT_CLANG", clang)
    (tmp_path / "h.h").write_text("\n\n\n")
    text = '#if 0\n#include "h.h"\n#include "absent.h"\n#endif\n__kernel void k() { oops; }\n'
    (tmp_path / "k.cl").write_text(text)
    with pytest.raises(BuildError, match=r"k\.cl:5:\d+.*undeclared identifier 'oops'"):
        profile_opencl_kernel(tmp_path / "k.cl", "k", 1, timeit=True)


def test_edits_to_a_header_show_and_a_saved_file_needs_nothing(tmp_path, monkeypatch):
    (headers := tmp_path / "my headers").mkdir()
    kernel, saved = tmp_path / "k.cl", tmp_path / "saved.cl"
    text = "#include <turns.h> // naïve\n__kernel void k(__global float *x) {\n"
    text += "  for (int i = 0; i < TURNS * TIMES; ++i) x[0] /= 3;\n}\n"
    kernel.write_text(text, encoding="utf-8-sig", newline="\r\n")
    options = {"defines": {"TIMES": 2}, "include_paths": headers}
    for turns in (3, 4):
        (headers / "turns.h").write_text(f"#pragma once\n#define TURNS {turns}")
        profile = profile_opencl_kernel(kernel, None, 1, instcounts=True, **options)
        assert counts(profile)[0]["fdiv"] == 2 * turns

    instrument_opencl_kernel(kernel, "k", saved, **options)
    shutil.rmtree(headers)
    kernel.unlink()
    monkeypatch.setenv("WARPWRIGHT_CLANG", "no-such-clang")
    again = profile_opencl_kernel(saved, "k", 1, instcounts=True, timeit=True)
    assert (counts(again), again.lines) == (counts(profile), profile.lines)
    saved.write_text(saved.read_text()[:-20])
    with pytest.raises(lp.LoopyError, match="is damaged"):
        profile_opencl_kernel(saved, "k", 1, instcounts=True)


@pytest.mark.parametrize("guard", ["#pragma once\n{1}", "#ifndef H{0}\n#define H{0}\n{1}\n#endif"])
def test_headers_may_all_include_each_other(tmp_path, guard):
    includes = "".join(f'#include "{number}.h"\n' for number in range(40))
    for number in range(40):
        (tmp_path / f"{number}.h").write_text(guard.format(number, f"{includes}*x /= 3;"))
    file = written(tmp_path, f"__kernel void k(__global float *x) {{\n{includes}}}")
    assert get_opencl_kernel_static_instcounts(file, "k")["fdiv"] == 40


@pytest.mark.parametrize(
    ("lines", "divisions"),
    [
        ("a a inner", 1),
        ("inner|#undef INNER|a inner|#undef INNER|inner", 3),
        ("#if 0|a|#else|a|#endif|inner", 1),
        ("#ifdef NO|inner|#endif|inner", 1),
        ("#define A|a inner", 1),
        ("twin a inner", 1),
        ("open open open", 2),
    ],
)
def test_a_header_is_left_out_only_where_its_guard_holds(tmp_path, lines, divisions):
    for name, text in {
        "inner": "#if !defined(INNER)\n#define INNER\n*x /= 3;\n#endif",
        "a": '#ifndef A\n#define A\n#include "inner"\n#endif',
        "twin": "#ifndef A\n#define A\n#endif",
        "open": "#ifndef OPEN\n#define OPEN\n#else\n*x /= 3;\n#endif",
    }.items():
        (tmp_path / name).write_text(text)
    body = ""
    for line in lines.split("|"):
        is_directive = line.startswith("#")
        body += line + "\n" if is_directive else re.sub(r"(\w+) ?", r'#include "\1"\n', line)
    file = written(tmp_path, f"__kernel void k(__global float *x) {{\n{body}}}")
    assert get_opencl_kernel_static_instcounts(file, "k")["fdiv"] == divisions


def test_a_macro_may_name_a_header(tmp_path):
    (folder := tmp_path / "my kernels").mkdir()
    file = written(folder, "#include NAME\n__kernel void k(__global float *x) { BODY }")
    for divisions in (1, 2):
        (folder / "h.h").write_text("#define BODY " + "*x /= 3;" * divisions)
        options = {"instcounts": True, "timeit": True, "defines": {"NAME": '"h.h"'}}
        assert counts(profile_opencl_kernel(file, "k", 1, **options))[0]["fdiv"] == divisions


def test_an_endless_file_is_refused():
    with pytest.raises(lp.LoopyError, match="longer than 32 MiB"):
        get_opencl_kernel_static_instcounts("/dev/zero", "k")


def test_times_do_without_an_instrumented_kernel_that_the_driver_refuses(file, tmp_path):
    instrument_opencl_kernel(file, "gather", saved := tmp_path / "saved.cl")
    saved.write_text(saved.read_text().replace("b0:;", "b0: oops;", 1))
    timed = profile_opencl_kernel(saved, None, 64, 16, timeit=True, arguments=IN_ORDER)
    assert "the driver cannot build the instrumented kernel" in timed.to_text()
    with pytest.raises(BuildError, match=r"oops(.|\n)*can still be timed"):
        profile_opencl_kernel(saved, None, 64, 16, instcounts=True)


def test_the_cache_can_be_ignored_and_cleared(file, tmp_path, monkeypatch):
    clang, runs = tmp_path / "clang", tmp_path / "runs"
    clang.write_text(f'#!/bin/sh\necho >> "{runs}"\nexec clang-15 "$@"')
    clang.chmod(0o755)
    monkeypatch.setenv("WARPWRIGHT_CLANG", str(clang))
    monkeypatch.setenv("WARPWRIGHT_CACHE_DIR", str(tmp_path / "cache"))

    def after(kernel, *flags):
        done = command("-f", file, "-k", kernel, "--save-instrumented", tmp_path / "out", *flags)
        assert done.returncode == 0, done.stderr
        return len(runs.read_text())

    assert [after("spin"), after("wild"), after("spin")] == [1, 2, 2]
    assert [after("spin", "--ignore-cache"), after("wild")] == [3, 3]
    assert [after("spin", "--clear-cache"), after("wild")] == [4, 5]


def test_counts_pass_32_bits_in_a_launch_too_large_for_slots(tmp_path):
    body = "ulong s = 0; for (ulong i = 0; i < n; ++i) s += 3; if (s == 1) *x = 0;"
    (tmp_path / "k.cl").write_text(f"__kernel void k(ulong n, __global int *x) {{ {body} }}")
    # Each of the 64 rows of totals overflows its low half.
    items, arguments = 1 << 25, {"n": 10_000, "x": {"length": 1}}
    profile = profile_opencl_kernel(
        tmp_path / "k.cl", "k", items, instcounts=True, arguments=arguments
    )
    assert counts(profile)[0]["add"] == 2 * 10_000 * items


def test_a_warpwright_kernel_is_counted_over_all_its_launches():
    body = "<> t[i] = x[i]/3 {id=a}\n... gbarrier {id=b, dep=a}\ny[i] = t[n - 1 - i] {dep=b}"
    knl = lp.add_dtypes(lp.make_kernel("{[i]: 0 <= i < n}", body), {"x": np.float32})
    knl = lp.set_temporary_address_space(knl, "t", "global")
    knl = lp.split_iname(knl, "i", 32, outer_tag="g.0", inner_tag="l.0")
    with lp.trace() as trace:
        profile = profile_kernel(knl, {"n": 100}, samples=2, instcounts=True, timeit=True)
    for sample in counts(profile):
        assert (sample["fdiv"], sample["store global"], sample["ret"]) == (100, 200, 256)
    assert profile.summary["device"]["minimum"] > 0
    assert [it["device"] for it in trace.to_dict()["kernels"]] == ["opencl"]
    assert any("x[" in line["source"] and "fdiv" in line["instcounts"] for line in profile.lines)


def test_the_command_prints_counts_as_oclude_does(file):
    options = ["-f", file, "-k", "gather", "-g", "64", "-l", "16", "--set", "n=40", "--set", "x=1"]
    done = command(*options, "-itv")
    assert "\n              40 - fmul\n" in done.stdout
    assert "argument x: const float*, global, 64 elements, 1\n" in done.stderr
    assert "range: 64 work-items in groups of 16\n" in done.stderr
    printed = json.loads(command("kernel", *options, "-i", "--json").stdout)
    assert printed["results"][0]["instcounts"]["fmul"] == 40
    wrong = command(*options, "--range", "at=5")
    assert (wrong.returncode, "a range is LOW:HIGH" in wrong.stderr) == (1, True)


def test_a_terminal_shows_a_progress_bar(file):
    ours, theirs = pty.openpty()
    options = ["-f", str(file), "-k", "gather", "-g", "64", "-l", "16", "-t", "-s", "7"]
    program = [sys.executable, "-m", "warpwright", "profile", *options]
    environment = {**os.environ, "TERM": "xterm"}
    subprocess.run(program, stderr=theirs, stdout=subprocess.DEVNULL, env=environment, check=True)
    os.close(theirs)
    assert re.search(rb"\d/7 samples", os.read(ours, 1 << 16))
    os.close(ours)


def test_a_device_has_the_keys_of_oclude():
    profile = profile_opencl_device(largest=256)
    assert re.fullmatch(r"-?\d+\.\d\d%", profile["profiling overhead (percentage)"])
    assert profile["command latency"] > profile["profiling overhead (time)"]
    for start, end in [("host", "device"), ("device", "host"), ("device", "device")]:
        assert profile[f"{start}-to-{end} transfer latency"] > 0
        sweep = profile[f"{start}-{end} bandwidth"]
        assert list(sweep) == ["64 bytes", "256 bytes"]
        assert all(float(rate.removesuffix(" GB/s")) > 0 for rate in sweep.values())
    assert profile["peaks"]["float32"] > 0
    assert profile.to_html().count("<polyline") == 3
