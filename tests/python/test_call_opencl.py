"""Calls with pyopencl's queues, events, arrays and allocators."""

from __future__ import annotations

from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import warpwright as lp

cl = pytest.importorskip("pyopencl")
cla = pytest.importorskip("pyopencl.array")
cl_tools = pytest.importorskip("pyopencl.tools")

X = np.arange(10, dtype=np.float32)


def doubler(*arguments: Any) -> Any:
    return lp.make_kernel("{[i]: 0<=i<n}", "y[i] = 2*x[i]", [*arguments, ...])


def test_outputs_follow_the_inputs(queue: Any) -> None:
    on_device = cla.to_device(queue, X)
    for x, out_host, kind in [
        (X, None, np.ndarray),
        (on_device, None, cla.Array),
        (X, False, cla.Array),
        (on_device, True, np.ndarray),
    ]:
        event, (y,) = doubler()(queue, x=x, out_host=out_host)
        assert isinstance(event, cl.Event)
        assert isinstance(y, kind)
        assert_array_equal(y if kind is np.ndarray else y.get(), 2 * X)


def test_a_given_device_output_can_come_back_on_the_host(queue: Any) -> None:
    y = cla.empty(queue, 10, np.float32)
    assert_array_equal(doubler()(queue, x=X, y=y, out_host=True)[1][0], 2 * X)
    assert_array_equal(y.get(), 2 * X)


def test_without_a_queue_the_arrays_name_it(queue: Any) -> None:
    _, (y,) = doubler()(x=cla.to_device(queue, X))
    assert y.queue == queue
    assert_array_equal(y.get(), 2 * X)


@pytest.mark.parametrize("offset", [0, lp.auto])
def test_arrays_with_offsets(queue: Any, offset: Any) -> None:
    execute = doubler(lp.GlobalArg("x, y", np.float32, shape="n", offset=offset)).executor(queue)
    for first in (0, 3, 1, 0):
        x, y = cla.to_device(queue, X), cla.zeros(queue, 10, np.float32)
        execute(queue, x=x[first : first + 4], y=y[5:9])
        assert_array_equal(y.get(), [0] * 5 + [*(2 * X[first : first + 4]), 0])


def test_an_offset_that_splits_an_element(queue: Any) -> None:
    raw = cla.to_device(queue, np.concatenate([np.zeros(1, np.uint8), X.view(np.uint8)]))
    x = cla.Array(queue, 10, np.float32, data=raw.base_data, offset=1)
    assert_array_equal(doubler()(queue, x=x)[1][0].get(), 2 * X)


def test_reversed_arrays(queue: Any) -> None:
    knl = doubler(lp.GlobalArg("x", np.float32, shape="n", strides=(lp.auto,)))
    assert_array_equal(knl(queue, x=cla.to_device(queue, X)[::-1])[1][0].get(), 2 * X[::-1])


def test_empty_arrays_still_give_an_event(queue: Any) -> None:
    knl = lp.split_iname(doubler(), "i", 4, outer_tag="g.0", inner_tag="l.0")
    event, (y,) = knl(queue, x=cla.empty(queue, 0, np.float32))
    event.wait()
    assert y.shape == (0,)


def test_overlapping_arrays(queue: Any) -> None:
    both = cla.to_device(queue, X)
    doubler()(queue, x=both[:-1], y=both[1:])
    assert_array_equal(both.get(), [0, *2 * X[:-1]])


def test_a_sub_buffer_overlaps_its_parent(queue: Any) -> None:
    both = cla.to_device(queue, X)
    part = cla.Array(queue, 9, np.float32, data=both.base_data.get_sub_region(0, 36))
    doubler()(queue, x=part, y=both[1:])
    assert_array_equal(both.get(), [0, *2 * X[:-1]])


def test_a_launch_waits_for_events(queue: Any) -> None:
    execute, other = doubler().executor(queue.context), cl.CommandQueue(queue.context)
    for through_array in (False, True):
        x, gate = cla.zeros(queue, 10, np.float32), cl.UserEvent(queue.context)
        x.finish()
        filled = cl.enqueue_copy(other, x.data, cla.to_device(queue, X).data, wait_for=[gate])
        if through_array:
            x.add_event(filled)
        event, (y,) = execute(queue, x=x, wait_for=None if through_array else [filled])
        gate.set_status(cl.command_execution_status.COMPLETE)
        other.flush()
        assert event in y.events
        assert_array_equal(y.get(), 2 * X)


def test_outputs_come_from_the_allocator(queue: Any) -> None:
    pool = cl_tools.MemoryPool(cl_tools.ImmediateAllocator(queue))
    x = cla.to_device(queue, X, allocator=pool)
    _, (y,) = doubler()(queue, x=x, allocator=pool)
    assert pool.active_blocks == 2
    assert_array_equal(y.get(), 2 * X)


def test_shared_virtual_memory(queue: Any) -> None:
    if not cl.characterize.has_coarse_grain_buffer_svm(queue.device):
        pytest.skip("the device has no shared virtual memory")
    allocator = cl_tools.SVMAllocator(queue.context, queue=queue)
    x = cla.to_device(queue, X, allocator=allocator)
    assert_array_equal(doubler()(queue, x=x[2:], allocator=allocator)[1][0].get(), 2 * X[2:])


def test_vector_dtypes(queue: Any) -> None:
    knl = lp.make_kernel(
        "{[i, v]: 0<=i<n and 0<=v<4}",
        "y[i, v] = 2*x[i, v]",
        [lp.GlobalArg("x, y", np.float32, shape="n, 4", dim_tags="c, vec"), ...],
    )
    x = cla.to_device(queue, X[:8].view(cl.cltypes.float4))
    assert_array_equal(lp.tag_inames(knl, "v:vec")(queue, x=x)[1][0].get().ravel(), 2 * X[:8])


def test_images(queue: Any) -> None:
    knl = lp.make_kernel(
        "{[i, j]: 0<=i<2 and 0<=j<5}",
        "y[i, j] = x[i, j]",
        [lp.ImageArg("x", np.float32, shape=(2, 5)), ...],
    )
    image = cl.image_from_array(queue.context, X.reshape(2, 5))
    assert_array_equal(knl(queue, x=image)[1][0].get(), X.reshape(2, 5))


def test_unusable_buffers_are_refused(queue: Any) -> None:
    foreign = cla.to_device(cl.CommandQueue(cl.Context([queue.device])), X)
    with pytest.raises(ValueError, match=r"`x`.*context"):
        doubler()(queue, x=foreign)
    short = cla.Array(
        queue, 10, np.float32, data=cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 8)
    )
    with pytest.raises(ValueError, match=r"`x`.*8 bytes"):
        doubler()(queue, x=short)
    frozen = cla.Array(
        queue, 10, np.float32, data=cl.Buffer(queue.context, cl.mem_flags.READ_ONLY, 40)
    )
    with pytest.raises(ValueError, match="`y` is read-only"):
        doubler()(queue, x=X, y=frozen)
    with pytest.raises(TypeError, match="`x`"):
        doubler().executor("cpu")(x=foreign)


def test_no_numpy_refuses_host_arrays(queue: Any) -> None:
    with pytest.raises(TypeError, match="no_numpy"):
        lp.set_options(doubler(), no_numpy=True)(queue, x=X)
