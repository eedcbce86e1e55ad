"""Arrays of more than 2³¹ elements. Their pages stay untouched, but for a few."""

from __future__ import annotations

from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from test_call import kernel, output

import warpwright as lp

LENGTH = 2**31 + 2**20


def sparse(*shape: int) -> Any:
    """Zeros that end in 1, 2, 3, 4."""
    x = np.zeros(shape, np.int8)
    x.reshape(-1)[-4:] = [1, 2, 3, 4]
    return x


def tail(rank: int, **options: Any) -> Any:
    shape, index = [("n", "n - 4 + i"), ("m, n", "m - 1, n - 4 + i")][rank - 1]
    source = lp.GlobalArg("x", np.int8, shape=shape)
    knl = kernel("{[i]: 0<=i<4}", f"y[i] = x[{index}]", source, assumptions="n >= 4", **options)
    return lp.tag_inames(knl, "i:l.0")


@pytest.mark.parametrize("shape", [(LENGTH,), (2049, 2**20)])
def test_the_last_elements_are_reached_with_64_bit_indices(device: str, shape: Any) -> None:
    try:
        y = output(tail(len(shape), index_dtype=np.int64), device, x=sparse(*shape))
    except lp.LoopyError as error:
        if device != "opencl" or "allocat" not in str(error):
            raise
        pytest.skip(str(error))
    assert_array_equal(y, [1, 2, 3, 4])


@pytest.mark.parametrize("shape", [(LENGTH,), (2049, 2**20)])
def test_32_bit_indices_are_refused(device: str, shape: Any) -> None:
    with pytest.raises(lp.LoopyError, match="index_dtype"):
        output(tail(len(shape)), device, x=sparse(*shape))
