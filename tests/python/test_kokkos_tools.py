"""The sampler and the recorders under a C host, under Kokkos and under our own runtime."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

SOURCES = Path(__file__).parents[1] / "tools"
ODD_NAME = 'a "<b>" é\ufffd'
Done = subprocess.CompletedProcess[str]

LAUNCHES = """
import sys
import numpy as np
import warpwright as lp
knl = lp.make_kernel("{[i]: 0<=i<n}", "y[i] = 2*x[i]", name="twice").executor(sys.argv[1])
for _ in range(int(sys.argv[2])):
    knl(x=np.ones(10, np.float32))
"""


class Bench:
    """Runs programs in an empty directory, with a chain of tools."""

    def __init__(self, libs: Path, built: Path, directory: Path) -> None:
        self.libs, self.built, self.directory = libs, built, directory

    def chain(self, tools: str) -> str:
        ours = {name: self.libs / f"libwarpwright_{name}.so" for name in tools.split()}
        return ";".join(
            str(ours[name] if ours[name].exists() else self.built / f"{name}.so")
            for name in tools.split()
        )

    def run(self, *command: object, status: int = 0, **variables: object) -> Done:
        """Variables in lower case stand for `KOKKOS_TOOLS_` ones."""
        named = {
            f"KOKKOS_TOOLS_{name.upper()}" if name.islower() else name: str(value)
            for name, value in variables.items()
        }
        done = subprocess.run(
            list(map(str, command)),
            env={**os.environ, **named},
            cwd=self.directory,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == status, done.stderr
        return done

    def host(self, tools: str, *arguments: object, **variables: object) -> Done:
        return self.run(self.built / "host", *arguments, libs=self.chain(tools), **variables)

    def runtime(self, tools: str, device: str, calls: int, **variables: object) -> Done:
        command = [sys.executable, "-c", LAUNCHES, device, calls]
        return self.run(*command, libs=self.chain(tools), **variables)

    def trace(self, *arguments: object, **variables: object) -> Done:
        return self.run(sys.executable, "-m", "warpwright", "trace", *arguments, **variables)

    def report(self, *paths: object) -> dict:
        return json.loads(self.trace("report", "--format=json", *paths).stdout)


@pytest.fixture(scope="session")
def built(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("tools")
    (folder / "empty.c").write_text("int nothing;")
    for output, source, *flags in [
        ("host", SOURCES / "host.c", "-pthread", "-ldl"),
        ("witness.so", SOURCES / "witness.c", "-shared", "-fPIC"),
        ("empty.so", folder / "empty.c", "-shared"),
    ]:
        subprocess.run(["cc", "-o", folder / output, source, *flags], check=True)
    return folder


@pytest.fixture(scope="session")
def kokkos_program(built: Path) -> Path:
    headers, program = Path("/usr/include/trilinos"), built / "kokkos_program"
    if not (headers / "Kokkos_Core.hpp").exists():
        pytest.skip("libtrilinos-kokkos-dev is not installed")
    command = ["c++", "-std=c++17", f"-I{headers}", "-o", program, SOURCES / "kokkos_program.cpp"]
    subprocess.run([*command, "-ltrilinos_kokkoscore"], check=True)
    return program


@pytest.fixture
def bench(libs: Path, built: Path, tmp_path: Path) -> Bench:
    return Bench(libs, built, tmp_path)


def counts(done: Done, *names: str) -> tuple[int, ...]:
    """The numbers that the test programs printed as `name=number`."""
    found = {name: int(number) for name, number in re.findall(r"(\w+)=(\d+)", done.stdout)}
    return tuple(found[name] for name in names)


def witnessed(done: Done) -> list[str]:
    return [line[2:] for line in done.stdout.splitlines() if line.startswith("> ")]


def by_name(summary: dict, *fields: str) -> dict[str, tuple]:
    return {it["name"]: tuple(it[field] for field in fields) for it in summary["kernels"]}


@pytest.mark.parametrize("threads", [1, 8])
@pytest.mark.parametrize("skip", [0, 1, 99])
def test_each_sample_has_two_fences_and_its_own_end(bench: Bench, threads: int, skip: int) -> None:
    done = bench.host("sampler witness", threads, 2000, sampler_skip=skip)
    each = threads * 2000 // (skip + 1)
    assert counts(done, "for", "reduce", "scan") == (2 * each, each, each)
    assert counts(done, "fences", "fence") == (8 * each, 8 * each)
    assert counts(done, "global", "misdirected", "unended", "mismatched") == (0, 0, 0, 0)


@pytest.mark.parametrize(("skip", "samples"), [(0, 100), (9, 10), (100, 0)])
def test_kokkos_fences_only_for_samples(
    bench: Bench, kokkos_program: Path, skip: int, samples: int
) -> None:
    chain = bench.chain("sampler witness")
    done = bench.run(kokkos_program, 100, KOKKOS_PROFILE_LIBRARY=chain, sampler_skip=skip)
    assert counts(done, "for", "reduce", "scan", "fences") == (*3 * [samples], 6 * samples)
    assert counts(done, "sum", "unended", "mismatched") == (680, 0, 0)
    assert "allocate Host x 128" in witnessed(done)


def test_threads_with_few_calls_get_their_share(bench: Bench) -> None:
    done = bench.host("sampler witness", 8, 50, sampler_skip=99)
    assert counts(done, "scan")[0] in (3, 4)


def test_more_threads_than_lanes_lose_no_count(bench: Bench) -> None:
    done = bench.host("sampler witness", 1100, 10, sampler_skip=4)
    assert counts(done, "for", "scan", "fences", "mismatched") == (4400, 2200, 17600, 0)


@pytest.mark.parametrize("mode", ["nested", "reentrant"])
@pytest.mark.parametrize("names", [0, 1])
def test_nesting_and_reentry(bench: Bench, mode: str, names: int) -> None:
    done = bench.host("sampler witness", 8, 500, mode, sampler_prob=50, sampler_by_name=names)
    samples = sum(counts(done, "for", "reduce", "scan"))
    assert samples > 9000
    assert counts(done, "fences", "misdirected", "unended", "mismatched") == (2 * samples, 0, 0, 0)


@pytest.mark.parametrize(
    ("variables", "fences"),
    [
        ({"globalfences": 0}, 0),
        ({"WITNESS_DECLINES": 1}, 0),
        ({"WITNESS_DECLINES": 1, "globalfences": 1}, 8),
        ({"WITNESS_DECLINES": 1, "WITNESS_FENCES": 1}, 4),
    ],
)
def test_the_child_and_the_user_decide_on_fences(
    bench: Bench, variables: dict[str, int], fences: int
) -> None:
    done = bench.host("sampler witness", 1, 1, sampler_skip=0, **variables)
    assert counts(done, "global", "for", "fences") == (0, 2, fences)


def test_a_host_without_a_fence(bench: Bench) -> None:
    done = bench.host("sampler witness", 1, 5, "unfenced", sampler_skip=0)
    assert done.stderr.count("offers no fence") == 1
    done = bench.host(
        "sampler witness", 1, 5, "unfenced", sampler_skip=0, globalfences=1, status=255
    )
    assert "KOKKOS_TOOLS_GLOBALFENCES" in done.stderr


def test_random_samples_follow_the_seed(bench: Bench) -> None:
    def drawn(**variables: object) -> tuple[int, ...]:
        return counts(
            bench.host("sampler witness", 1, 10_000, **variables), "for", "reduce", "scan"
        )

    first = drawn(sampler_prob=25, random_seed=1, sampler_skip=0)
    assert first == drawn(sampler_prob=25, random_seed=1) != drawn(sampler_prob=25, random_seed=2)
    assert first == pytest.approx((5000, 2500, 2500), rel=0.08)
    assert drawn(random_seed=3) == pytest.approx((2000, 1000, 1000), rel=0.12)
    assert (drawn(sampler_prob=-5), drawn(sampler_prob=500)[2]) == ((0, 0, 0), 10_000)


def test_counting_by_name_sees_kernels_that_alternate(bench: Bench) -> None:
    bench.host("sampler timer", 1, 105, sampler_skip=9, WARPWRIGHT_TRACE_DIR="kind")
    found = by_name(bench.report("kind"), "calls", "calls_are_exact", "samples")
    assert ("first" in found, found["second"]) == (False, (210, False, 21))
    bench.host("sampler timer", 8, 105, sampler_skip=99, sampler_by_name=1)
    found = by_name(bench.report(), "calls", "calls_are_exact", "samples")
    assert found == dict.fromkeys(["first", "second", "sum", ODD_NAME], (840, True, 8))


@pytest.mark.parametrize("tools", ["sampler witness", "sampler timer timeline logger witness"])
def test_every_other_event_reaches_the_child(bench: Bench, tools: str) -> None:
    assert witnessed(bench.host(tools, 1, 0, "others")) == [
        *[f"init {len(tools.split()) - 1} 20240906", "interface 1", "args 2 --flag", "help host"],
        *["push solve", "allocate Cuda a 80", "copy Cuda a from Host b 40", "copied"],
        *["deallocate Cuda a 80", "pop", "start 42", "stop 42", "destroy 42"],
        *["event checkpoint", "key=value", "sync v 1", "modify v 0"],
    ]


def test_verbose_levels(bench: Bench) -> None:
    printed = bench.host("sampler logger", 1, 1, sampler_skip=1, sampler_verbose=2).stdout
    lines = [line.removeprefix("KokkosP: ") for line in printed.splitlines()]
    assert [line for line in lines if "sample 2" in line or "parallel_for 2" in line] == [
        "sample 2 fencing Cuda device 1 instance 3",
        "sample 2 calling child-begin function...",
        "begin parallel_for 2 `second` on Cuda device 1 instance 3",
        "sample 2 finished with child-begin function.",
        "sample 2 fencing Cuda device 1 instance 3",
        "sample 2 calling child-end function...",
        "end parallel_for 2",
        "sample 2 finished with child-end function.",
    ]
    printed = bench.host("sampler witness", 1, 1, sampler_skip=1, sampler_verbose=1).stdout
    assert "witness.so" in printed and "skip 1" in printed and "fencing" not in printed


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("sampler_skip", "-1"),
        ("sampler_skip", "1e3"),
        ("sampler_prob", "nan"),
        ("sampler_prob", "10%"),
        ("random_seed", "x"),
        ("globalfences", "yes"),
        ("sampler_verbose", "loud"),
        ("sampler_by_name", "on"),
    ],
)
def test_a_malformed_setting_is_named(bench: Bench, name: str, value: str) -> None:
    done = bench.host("sampler witness", 1, 1, status=255, **{name: value})
    assert f"KOKKOS_TOOLS_{name.upper()} is `{value}`" in done.stderr


@pytest.mark.parametrize(
    ("tools", "message"),
    [
        ("sampler", "needs a tool after it in KOKKOS_TOOLS_LIBS"),
        ("sampler absent", "absent.so`: "),
        ("sampler empty", "empty.so`: it defines no `kokkosp_` function"),
        ("sampler timer sampler", "tool 3 of KOKKOS_TOOLS_LIBS is listed twice"),
    ],
)
def test_a_child_that_does_not_load_is_named(bench: Bench, tools: str, message: str) -> None:
    assert message in bench.host(tools, 1, 1, status=255).stderr


@pytest.mark.parametrize("mode", ["plain", "unfinished"])
def test_memory_is_constant(bench: Bench, mode: str) -> None:
    short, long = (
        counts(bench.host("sampler witness", 1, rounds, mode, sampler_skip=0), "peak_kib")[0]
        for rounds in [20_000, 70_000]
    )
    assert long - short < 1000


def test_the_sampler_links_nothing_of_the_compiler(libs: Path) -> None:
    crates = set(re.findall(rb"crates/(\w+)/src", (libs / "libwarpwright_sampler.so").read_bytes()))
    assert crates == {b"trace"}


def test_ranks_write_their_own_files_which_a_report_merges(bench: Bench) -> None:
    for rank in range(3):
        done = bench.host("timer timeline", 1, 10 + rank, "others", OMPI_COMM_WORLD_RANK=rank)
        assert ("second" in done.stderr) == (rank == 0)
    summary = bench.report()
    assert [(it["rank"], it["samples"]) for it in summary["processes"]] == [
        (0, 40),
        (1, 44),
        (2, 48),
    ]
    assert by_name(summary, "kind", "calls")["sum"] == ("parallel_reduce", 33)
    timelines = sorted(bench.directory.glob("*.timeline.json"))
    assert by_name(bench.report(*timelines), "calls") == by_name(summary, "calls")
    phases = "".join(event["ph"] for event in json.loads(timelines[0].read_text()))
    assert phases == "MBCBECEbeii" + 40 * "X"

    bench.trace("report", "--output", "all.html")
    page = (bench.directory / "all.html").read_text()
    assert "&lt;b&gt;" in page and "<b>" not in page


def test_a_killed_program_leaves_a_timeline(bench: Bench) -> None:
    bench.host("sampler timer timeline", 1, 100, "killed", sampler_skip=9, status=-9)
    (timeline,) = bench.directory.iterdir()
    events = json.loads(timeline.read_text() + "]")
    assert sum(event.get("cat", "").startswith("parallel") for event in events) == 40
    summary = bench.report()
    assert summary["processes"][0]["is_cut_off"]
    assert by_name(summary, "calls", "samples")["sum"] == (100, 10)


def test_a_forked_child_leaves_its_parents_records_alone(bench: Bench) -> None:
    bench.host("timer timeline", 1, 5, "forked")
    assert by_name(bench.report(), "calls")["sum"] == (5,)
    (timeline,) = bench.directory.glob("*.timeline.json")
    assert "child" not in [event["name"] for event in json.loads(timeline.read_text())]


@pytest.mark.parametrize(
    ("text", "message"),
    [('{"version": 2}', "it has version 2"), ("[1]", "neither"), ("", "neither"), ("{", "EOF")],
)
def test_a_report_names_a_file_that_it_cannot_read(bench: Bench, text: str, message: str) -> None:
    (bench.directory / "odd.timer.json").write_text(text)
    complaint = bench.trace("report", status=1).stderr
    assert "odd.timer.json" in complaint and message in complaint


def test_our_runtime_is_a_host(bench: Bench) -> None:
    done = bench.runtime("witness", "cpu", 5, args=" -a  -b")
    assert witnessed(done) == ["init 0 20240906", "interface 1", "args 3 -b"]
    assert counts(done, "for", "fence", "unended", "mismatched") == (5, 10, 0, 0)
    assert counts(bench.runtime("witness", "cpu", 5, WITNESS_DECLINES=1), "fence") == (0,)
    done = bench.runtime("sampler witness", "cpu", 50, sampler_skip=9)
    assert counts(done, "for", "fence", "unended", "mismatched") == (5, 10, 0, 0)


@pytest.mark.usefixtures("queue")
def test_tools_see_our_allocations_and_copies(bench: Bench) -> None:
    assert witnessed(bench.runtime("witness", "opencl", 1))[2:] == [
        *["allocate OpenCL x 40", "copy OpenCL x from Host x 40", "copied", "allocate OpenCL y 40"],
        *["copy Host y from OpenCL y 40", "copied"],
        *["deallocate OpenCL x 40", "deallocate OpenCL y 40"],
    ]


def test_our_runtime_goes_on_without_a_tool_that_does_not_load(bench: Bench) -> None:
    assert "absent.so" in bench.runtime("absent", "cpu", 1).stderr
    done = bench.runtime("witness", "cpu", 1, KOKKOS_PROFILE_LIBRARY="other.so", status=255)
    assert "KOKKOS_PROFILE_LIBRARY is `other.so`" in done.stderr


def test_two_hosts_in_one_process_share_a_tool(bench: Bench) -> None:
    other_host = f"""
import ctypes
tool = ctypes.CDLL({bench.chain("sampler")!r})
tool.kokkosp_init_library(0, ctypes.c_uint64(20210225), 0, None)
{LAUNCHES}
tool.kokkosp_finalize_library()
knl(x=np.ones(10, np.float32))
"""
    chain = bench.chain("sampler witness")
    done = bench.run(sys.executable, "-c", other_host, "cpu", 3, libs=chain, sampler_skip=0)
    assert witnessed(done) == ["init 1 20210225", "interface 1"]
    assert (done.stdout.count("witness:"), *counts(done, "for", "unended")) == (1, 4, 0)


def test_counts_pass_through_the_libraries(bench: Bench) -> None:
    bench.runtime("sampler timer", "cpu", 20, sampler_skip=9)
    (kernel,) = bench.report()["kernels"]
    assert (kernel["calls"], kernel["operations"]["amount"], kernel["bytes"]["amount"]) == (
        20,
        20,
        160,
    )


def test_the_command_traces_our_runtime(bench: Bench) -> None:
    program = [sys.executable, "-c", LAUNCHES + "sys.exit(3)", "cpu", 25]
    done = bench.trace("--skip=9", "--format=json", "--", *program, status=3)
    assert by_name(json.loads(done.stdout), "calls", "samples") == {"twice": (25, 2)}
    assert list(bench.directory.iterdir()) == []
    assert "no-such-program" in bench.trace("--", "no-such-program", status=1).stderr


@pytest.mark.parametrize("before", [0, 2])
def test_the_command_follows_forked_workers(bench: Bench, before: int) -> None:
    workers = """
import os
if os.fork() == 0:
    for _ in range(3):
        knl(x=np.ones(10, np.float32))
    os._exit(0)
os.wait()
"""
    program = [sys.executable, "-c", LAUNCHES + workers, "cpu", before]
    done = bench.trace("--format=json", "--", *program)
    assert by_name(json.loads(done.stdout), "samples") == {"twice": (before + 3,)}


def test_the_command_says_when_it_cannot_trace_kokkos(bench: Bench) -> None:
    note = "only Warpwright's kernels are traced"
    if not Path("/usr/local/lib/libwarpwright_sampler.so").exists():
        assert note in bench.trace("--", "true", LD_LIBRARY_PATH="", VIRTUAL_ENV="").stderr
    assert note not in bench.trace("--", "true", LD_LIBRARY_PATH=bench.libs).stderr


def test_the_command_traces_kokkos(bench: Bench, kokkos_program: Path) -> None:
    for rounds in [30, 45]:
        options = ["--skip=9", "--timeline", "--libraries", bench.libs, "--output=run.json"]
        bench.trace(*options, "--", kokkos_program, rounds)
        found = by_name(json.loads((bench.directory / "run.json").read_text()), "calls", "samples")
        assert found == dict.fromkeys(["fill", "prefix", "sum"], (rounds, rounds // 10))
    assert by_name(bench.report("warpwright-trace"), "calls")["fill"] == (75,)
