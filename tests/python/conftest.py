"""Fixtures that the tests share."""

from __future__ import annotations

from typing import Any

import pytest


@pytest.fixture(scope="session")
def queue() -> Any:
    """A queue on the first OpenCL device."""
    cl = pytest.importorskip("pyopencl")
    try:
        return cl.CommandQueue(cl.create_some_context(interactive=False))
    except cl.Error as error:
        pytest.skip(f"no OpenCL device: {error}")
