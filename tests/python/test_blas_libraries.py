"""The installed libblas.so.3 and libclBLAS.so.2, under C programs, netlib's testers and LAPACK."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import netlib_testers
import pytest
from netlib_testers import TESTERS, with_libraries

SOURCES = Path(__file__).parents[1] / "blas"
LAPACK = netlib_testers.DEBIAN_FOLDER.with_name("lapack") / "liblapack.so.3"
Done = subprocess.CompletedProcess[str]

needs_testers = pytest.mark.skipif(
    not (netlib_testers.DEBIAN_FOLDER / "xblat1s").exists(), reason="libblas-test is not installed"
)


class Programs:
    """The C programs of tests/blas, built with the flags that pkg-config gives."""

    def __init__(self, libs: Path, folder: Path) -> None:
        self.libs, self.folder = libs, folder

    def build(self, name: str, packages: str, *flags: str) -> Path:
        program = self.folder / name
        if not program.exists():
            asked = ["pkg-config", "--cflags", "--libs", *packages.split()]
            found = self.run(*asked, PKG_CONFIG_PATH=self.libs / "pkgconfig").stdout
            command = ["cc", "-Wall", "-Wextra", "-Werror", "-o", program, SOURCES / f"{name}.c"]
            self.run(*command, *shlex.split(found), "-lm", *flags)
        return program

    def netlib(self) -> Path:
        return self.build("netlib_behaviour", "blas")

    def clblas(self, name: str) -> Path:
        return self.build(f"clblas_{name}", "clBLAS cblas", "-lOpenCL", "-pthread")

    def run(
        self, *command: object, status: int = 0, cwd: Path | None = None, **named: object
    ) -> Done:
        done = subprocess.run(
            list(map(str, command)),
            env={**with_libraries(self.libs), **{name: str(it) for name, it in named.items()}},
            cwd=cwd,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == status, done.stderr
        return done

    def symbols(self, file: Path, which: str) -> set[str]:
        listed = self.run("nm", "--dynamic", f"--{which}-only", file).stdout
        return {line.split()[-1] for line in listed.splitlines()}

    def declared(self, header: str, prefix: str) -> set[str]:
        text = (self.libs.parent / "include" / header).read_text()
        return set(re.findall(rf"\b({prefix}\w+)\(", text))


@pytest.fixture(scope="session")
def programs(libs: Path, tmp_path_factory: pytest.TempPathFactory) -> Programs:
    return Programs(libs, tmp_path_factory.mktemp("programs"))


@pytest.fixture
def no_compiler(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    monkeypatch.setenv("CC", str(tmp_path / "no-such-compiler"))
    monkeypatch.setenv("WARPWRIGHT_CACHE_DIR", str(tmp_path / "empty cache"))


@needs_testers
@pytest.mark.usefixtures("no_compiler")
def test_netlibs_testers_pass_without_a_compiler(libs: Path) -> None:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        outcomes = list(pool.map(lambda tester: netlib_testers.run(tester, libs), TESTERS))
    assert [fault for _, faults in outcomes for fault in faults] == []
    assert (len(outcomes), sum(passes for passes, _ in outcomes)) == (24, 582)


@needs_testers
def test_the_testers_notice_a_wrong_blas(
    programs: Programs, monkeypatch: pytest.MonkeyPatch, tmp_path: Path
) -> None:
    (tester,) = [it for it in TESTERS if it.program == "xblat3s"]
    assert "does not load" in netlib_testers.run(tester, tmp_path)[1][0]
    monkeypatch.setenv("LD_PRELOAD", str(programs.build("wrong_sgemm", "blas", "-shared", "-fPIC")))
    passes, faults = netlib_testers.run(tester, programs.libs)
    assert passes == tester.passes - 1 and any("SGEMM  FAILED" in fault for fault in faults)


@pytest.mark.skipif(not LAPACK.exists(), reason="liblapack3 is not installed")
@pytest.mark.usefixtures("no_compiler")
def test_lapack_solves_and_factors(programs: Programs) -> None:
    ours = (programs.libs / "libblas.so.3").resolve()
    assert programs.run(sys.executable, SOURCES / "lapack_checks.py", LAPACK, ours).stderr == ""


@pytest.mark.usefixtures("no_compiler")
def test_edge_cases_and_the_default_handlers(programs: Programs) -> None:
    done = programs.run(programs.netlib(), cwd=programs.libs.parent, LD_LIBRARY_PATH="lib")
    assert done.stdout == "done\n"
    reported = re.findall(r"argument (\d+) of (\w+) has", done.stderr)
    assert reported == [("9", "cblas_sgemm"), ("5", "SGER"), ("4", "DGETRF")]


def test_kernels_are_built_at_their_first_call(programs: Programs, tmp_path: Path) -> None:
    shutil.copy(programs.libs / "libblas.so.3", tmp_path)
    assert programs.run(programs.netlib(), LD_LIBRARY_PATH=tmp_path).stdout == "done\n"


def test_the_portable_kernels_serve_another_processor(programs: Programs, tmp_path: Path) -> None:
    shutil.copy(programs.libs / "libblas.so.3", tmp_path)
    bare = {"LD_LIBRARY_PATH": tmp_path, "CC": "no-such-cc", "WARPWRIGHT_CACHE_DIR": tmp_path}
    stopped = programs.run(programs.netlib(), status=1, **bare)
    assert "cblas_sgemm failed" in stopped.stderr and "no-such-cc" in stopped.stderr
    portable = Path("warpwright", "blas", "portable")
    shutil.copytree(programs.libs / portable, tmp_path / portable)
    assert programs.run(programs.netlib(), **bare).stdout == "done\n"


@pytest.mark.usefixtures("queue")
def test_a_failed_allocation_or_an_unknown_device_stops_the_program(programs: Programs) -> None:
    program = programs.netlib()
    done = programs.run(program, "vast", status=1, WARPWRIGHT_BLAS_DEVICE="opencl")
    assert done.stdout == "" and "cblas_snrm2 failed: cannot allocate" in done.stderr
    done = programs.run(program, status=1, WARPWRIGHT_BLAS_DEVICE="abacus")
    assert "WARPWRIGHT_BLAS_DEVICE=abacus: there is no device" in done.stderr


def test_the_libraries_export_what_their_headers_declare(programs: Programs) -> None:
    exported = programs.symbols(programs.libs / "libblas.so", "defined")
    cblas = {name for name in exported if name.startswith("cblas_")}
    assert cblas == programs.declared("cblas.h", "cblas_")
    fortran = {name.removeprefix("cblas_").removesuffix("_sub") + "_" for name in cblas}
    others = {"lsame_", "xerbla_array_", "RowMajorStrg", "CBLAS_CallFromC"}
    assert exported == cblas | fortran | others
    declared = programs.declared("clBLAS.h", "clblas")
    exported = programs.symbols(programs.libs / "libclBLAS.so", "defined")
    assert len(declared) == 175
    assert exported == declared | {"clblasAddScratchImage", "clblasRemoveScratchImage"}
    tests = [programs.clblas(name) for name in ["routines", "matrices", "behaviour"]]
    assert exported <= set().union(*(programs.symbols(test, "undefined") for test in tests))
    needed = re.findall(r"NEEDED.*\[(.*)\]", programs.run("readelf", "-d", tests[0]).stdout)
    assert {"libclBLAS.so.2", "libblas.so.3"} <= set(needed)


@pytest.mark.usefixtures("queue")
def test_every_clblas_function(programs: Programs, tmp_path: Path) -> None:
    commands = [[programs.clblas("routines"), letter] for letter in "zcds"]
    commands += [[programs.clblas("behaviour")], [programs.clblas("matrices")]]
    # PoCL would spend minutes on optimizing the kernels, and on binaries for our cache.
    quick = {"POCL_EXTRA_BUILD_FLAGS": "-cl-opt-disable", "WARPWRIGHT_NO_CACHE": 1}
    settings = {"WARPWRIGHT_DUMP": tmp_path, **quick}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        runs = list(pool.map(lambda it: programs.run(*it, **settings), commands))
    assert [done.stdout for done in runs] == [""] * len(runs)
    # The programs know nothing of dumps.
    for formula in ["saxpy", "dmv", "ctrsv", "zgemm"]:
        dumps = [path.read_text() for path in tmp_path.glob(f"{formula}_*.cl")]
        assert dumps and all("/* reason: " in text and "__kernel" in text for text in dumps)
        assert list(tmp_path.glob(f"{formula}_*.c"))


def test_a_failed_build_is_a_status(programs: Programs, queue: Any, tmp_path: Path) -> None:
    if "Portable" not in queue.device.platform.name:
        pytest.skip("only PoCL's compiler can be broken from outside")
    broken = {"POCL_EXTRA_BUILD_FLAGS": "-D__kernel=nonsense", "WARPWRIGHT_CACHE_DIR": tmp_path}
    done = programs.run(programs.clblas("behaviour"), "failed_build", **broken)
    assert done.stdout == "" and "nonsense" in done.stderr
