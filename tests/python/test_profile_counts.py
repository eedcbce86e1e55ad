"""The profiler's counts on PoCL equal Oclgrind's, opcode by opcode."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from opencl_corpus import (
    CLBLAST,
    clblast_case,
    clblast_texts,
    differences,
    oclgrind_counts,
    oclgrind_driver,
    our_counts,
    own_cases,
)

pytestmark = [
    pytest.mark.usefixtures("queue"),
    pytest.mark.skipif(not shutil.which("clang-15"), reason="clang-15 is not installed"),
    pytest.mark.skipif(not oclgrind_driver(), reason="oclgrind is not installed"),
]

OWN = own_cases()

# Oclgrind rewrites a store of a vector that was put together from lanes into a store of each lane.
STORES_LANES = {"assigns_lanes", "mandelbrot", "nbody"}
REWRITTEN = {"insertelement", "extractelement", "shufflevector", "getelementptr"}
REWRITTEN |= {"load private", "store private"}

WITH_CLANG_19 = ["stack_machine", "staged_copy", "wide_vectors", "nested_structs", "ticket_queue"]


@pytest.fixture(scope="module")
def counted(request, tmp_path_factory):
    """Starts each count that a selected test needs, two at a time."""
    texts, folder = clblast_texts(), tmp_path_factory.mktemp("clblast")
    cases = OWN | {name: clblast_case(name, texts, folder) for name in CLBLAST if texts}
    tests = [it for it in request.session.items if it.module is request.module]
    wanted = [(it.callspec.params["name"], it.originalname.endswith("19")) for it in tests]
    jobs = {}
    with ThreadPoolExecutor(2) as pool:
        for name, is_19 in wanted:
            clang = "clang-19" if is_19 else "clang-15"
            if name in cases and (name, clang) not in jobs:
                environment = {"WARPWRIGHT_CLANG": clang, "WARPWRIGHT_NO_CACHE": "1"}
                jobs[name, clang] = pool.submit(our_counts, cases[name], **environment)
            if name in cases and name not in jobs:
                jobs[name] = pool.submit(oclgrind_counts, cases[name])

    def difference(name, clang="clang-15"):
        if name not in cases:
            pytest.skip("CLBlast is not installed")
        ours = jobs[name, clang].result()
        assert ours["ret"] > 0
        return differences(ours, jobs[name].result())

    return difference


@pytest.mark.parametrize("name", [*sorted(OWN.keys() - STORES_LANES), *CLBLAST])
def test_every_opcode_is_equal(counted, name):
    assert counted(name) == {}


@pytest.mark.parametrize("name", sorted(STORES_LANES))
def test_only_stores_of_lanes_differ(counted, name):
    found = counted(name)
    assert found.keys() <= REWRITTEN
    if name == "assigns_lanes":
        lanes = found["insertelement"]
        assert found == {"insertelement": lanes, "load private": lanes, "getelementptr": -lanes}


@pytest.mark.skipif(not shutil.which("clang-19"), reason="clang-19 is not installed")
@pytest.mark.parametrize("name", WITH_CLANG_19)
def test_only_casts_of_pointers_are_missing_with_clang_19(counted, name):
    found = counted(name, "clang-19")
    assert found.pop("bitcast", 0) <= 0
    assert found == {}
