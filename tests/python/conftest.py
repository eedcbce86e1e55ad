"""Fixtures that the tests share."""

from __future__ import annotations

import subprocess
from pathlib import Path
from typing import Any

import pytest

import warpwright as lp


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items: list[Any]) -> None:
    """Keeps each file on one worker, and all that need `libs` on the one that builds them."""
    for item in items:
        group = "libs" if "libs" in item.fixturenames else item.path.name
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session")
def libs(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A directory with debug builds of the shared libraries."""
    prefix = tmp_path_factory.mktemp("a prefix")
    script = Path(__file__).parents[2] / "scripts" / "install-libs"
    subprocess.run([script, "--debug", prefix], check=True)
    return prefix / "lib"


@pytest.fixture(scope="session")
def queue() -> Any:
    """A queue on the first OpenCL device."""
    cl = pytest.importorskip("pyopencl")
    try:
        return cl.CommandQueue(cl.create_some_context(interactive=False))
    except cl.Error as error:
        pytest.skip(f"no OpenCL device: {error}")


@pytest.fixture(scope="session", params=["cpu", "opencl", "ispc", "cuda"])
def device(request: pytest.FixtureRequest) -> str:
    """The name of each device that this machine has."""
    try:
        lp.make_kernel("{[i]: 0 <= i < 1}", "y[i] = 1").executor(request.param)
    except lp.LoopyError as error:
        if request.param == "cpu":
            raise
        pytest.skip(str(error))
    return str(request.param)
