"""Each workload agrees with numpy on every device."""

from __future__ import annotations

import numpy as np
import pytest
from workloads import WORKLOADS

import warpwright as lp


@pytest.mark.parametrize("device", ["cpu", "opencl", "cuda"])
@pytest.mark.parametrize("name", WORKLOADS)
def test_workload(name: str, device: str) -> None:
    workload = WORKLOADS[name]
    knl = lp.set_options(workload.build(lp), return_dict=True)
    try:
        execute = knl.executor(device)
    except lp.diagnostic.DeviceError as error:
        pytest.skip(str(error))
    for size in workload.sizes:
        arguments = workload.inputs(np.random.default_rng(size), size)
        expected = workload.reference(**arguments)  # first: the kernel may work in place
        _, outputs = execute(**arguments)
        for output, want in expected.items():
            assert outputs[output].shape == want.shape
            assert np.abs(outputs[output] - want).max() <= workload.tolerance * np.abs(want).max()
