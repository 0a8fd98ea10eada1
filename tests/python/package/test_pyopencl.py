"""Arrays that Quern and PyOpenCL share. It needs a driver whose queues run beside the host."""

import gc
import subprocess
import sys

import numpy as np
import pytest
import quern
from checks import same

cl = pytest.importorskip("pyopencl", reason="PyOpenCL is not installed")
cl_array = pytest.importorskip("pyopencl.array")
cl_tools = pytest.importorskip("pyopencl.tools")

HOST = np.arange(24, dtype="f4").reshape(4, 6)


@pytest.fixture(scope="module")
def queue():
    own = quern.to_pyopencl(quern.default_device())
    context = cl.Context([own.device])  # on Intel's CPU runtime, a queue does not keep it valid
    yield cl.CommandQueue(context)


def overwrite(theirs, value):
    """Writes as a kernel of PyOpenCL's would, of which Quern hears nothing."""
    cl.enqueue_fill_buffer(theirs.queue, theirs.base_data, np.float32(value), 0, theirs.nbytes)


def test_devices_and_queues_map_to_each_other(queue):
    device = quern.from_pyopencl(queue)
    assert quern.from_pyopencl(queue) is device and quern.to_pyopencl(device) == queue
    assert device.info.name == quern.default_device().info.name
    default = quern.default_device()
    assert quern.from_pyopencl(quern.to_pyopencl(default)) is default
    with quern.Timer() as timer:
        quern.asarray(HOST)
    assert timer.ms >= 0


def test_each_sees_the_writes_of_the_other_without_copies(queue):
    theirs = cl_array.to_device(queue, HOST)
    device = quern.from_pyopencl(queue)
    quern.reset_stats(device)
    ours = quern.from_pyopencl(theirs)
    assert quern.stats(device).copies == quern.stats(device).allocations == 0
    ours += 1
    np.testing.assert_array_equal(theirs.get(), HOST + 1)
    overwrite(theirs, 5)
    same(ours + 1, np.full_like(HOST, 6))
    assert quern.stats(device).uploaded_bytes == 0


def test_results_keep_the_values_from_when_they_were_built(queue):
    jitted = quern.jit(lambda a: a)
    for share in (
        lambda: quern.from_pyopencl(cl_array.to_device(queue, HOST)),
        lambda: quern.asarray(HOST),
    ):
        ours = share()
        theirs = quern.to_pyopencl(ours)
        view = ours[:]
        del ours
        results = (
            view + 1,
            view.copy(),
            view[None] + quern.zeros((99, 1, 1), "f4", device=view.device),
        )
        results += jitted(view), view[view > 20]
        overwrite(theirs, -1)
        wide = np.broadcast_to(HOST, (99, 4, 6))
        same(results, (HOST + 1, HOST, wide, HOST, HOST[HOST > 20]))
        same(view, np.full_like(HOST, -1))


def test_views_keep_their_offsets_and_strides(queue):
    theirs = cl_array.to_device(queue, HOST)
    part = quern.from_pyopencl(theirs[1:, ::-2].T)
    same(part, HOST[1:, ::-2].T)
    back = quern.to_pyopencl(part)
    assert (back.base_data, back.offset, back.strides) == (theirs.base_data, 44, (-8, 24))
    flat = theirs.reshape(-1)
    quern.from_pyopencl(flat[1:])[...] = quern.from_pyopencl(flat[:-1])
    np.testing.assert_array_equal(flat.get(), [0, *range(23)])


def test_a_pool_does_not_reuse_what_quern_holds(queue):
    pool = cl_tools.MemoryPool(cl_tools.ImmediateAllocator(queue))
    view = quern.from_pyopencl(cl_array.to_device(queue, HOST, allocator=pool))[1:]
    device = view.device
    overwrite(cl_array.to_device(queue, HOST, allocator=pool), -1)
    same(view, HOST[1:])
    del view
    gc.collect()
    device.finish()
    assert pool.active_blocks == 0


def test_an_import_waits_for_the_events_of_other_queues(queue):
    theirs = cl_array.to_device(queue, HOST)
    gate = cl.UserEvent(queue.context)
    other = cl.CommandQueue(queue.context)
    fill = cl.enqueue_fill_buffer(other, theirs.data, np.float32(3), 0, HOST.nbytes, [gate])
    theirs.add_event(fill)
    try:
        result = quern.from_pyopencl(theirs) + 1
        assert not quern.Event(result.device).is_done()
    finally:
        gate.set_status(cl.command_execution_status.COMPLETE)
    same(result, np.full_like(HOST, 4))


def test_vectors_records_and_empty_arrays(queue):
    assert quern.vector_dtype("float32", 3) == cl.cltypes.float3
    vectors = cl_array.to_device(queue, HOST.reshape(6, 4).view(cl.cltypes.float4)[:, 0])
    same(quern.from_pyopencl(vectors), HOST.reshape(6, 4))
    host = np.array([(1, 2), (3, 4)], quern.Struct("pair", [("a", "u1"), ("b", "f4")]).dtype)
    records = quern.from_pyopencl(cl_array.to_device(queue, host))
    assert records.get().tolist() == quern.to_pyopencl(records).get().tolist() == host.tolist()
    empty = quern.from_pyopencl(cl_array.empty(queue, (0, 3), "f4"))
    assert quern.to_pyopencl(empty).shape == empty.shape == (0, 3)


def test_refusals(queue):
    theirs = cl_array.to_device(queue, HOST)

    def over(shape, strides, offset=0):
        data = theirs.base_data
        view = cl_array.Array(queue, shape, "f4", data=data, strides=strides, offset=offset)
        return quern.from_pyopencl(view)

    for view in ((25,), (4,)), ((2,), (-4,)), ((2,), (6,)), ((9,), (2**62,)), ((1,), (4,), 96):
        pytest.raises(ValueError, over, *view)
    with pytest.raises(ValueError, match="read-only"):
        over((3, 3), (4, 4))[...] = 0
    pytest.raises(ValueError, quern.from_pyopencl, theirs.with_queue(None))
    pytest.raises(ValueError, quern.to_pyopencl, quern.broadcast_to(quern.ones(2), (2, 2)))
    pytest.raises(TypeError, quern.from_pyopencl, HOST)
    pytest.raises(TypeError, quern.to_pyopencl, HOST)
    pytest.raises(NotImplementedError, quern.jit(quern.to_pyopencl), quern.ones(2))


def test_exit_with_shared_arrays_alive():
    program = """
import numpy, quern
ours = quern.asarray(numpy.ones(4))
theirs = quern.to_pyopencl(ours)
again, capsule, event = quern.from_pyopencl(theirs), ours.__dlpack__(), quern.Event()
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
