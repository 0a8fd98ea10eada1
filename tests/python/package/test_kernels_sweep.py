"""Users' own kernels: programs, arguments, records, templates, images and timing."""

import gc
import pickle
import threading

import numpy as np
import pytest
import quern
from checks import same

SOURCE = """
kernel void scale(global float *v, float factor, uint n) {
    size_t i = get_global_id(0);
    if (i < n) v[i] *= factor;
}
kernel void cube(global float *y, global const float *x) {
    size_t i = get_global_id(0);
    y[i] = x[i] * x[i] * x[i];
}
kernel void places(global int *out, int width) {
    out[get_global_id(1) * width + get_global_id(0)] = 10 * get_local_size(0) + get_global_id(1);
}
kernel void mirror(global int *v, local int *room) {
    room[get_local_id(0)] = v[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    v[get_global_id(0)] = room[get_local_size(0) - 1 - get_local_id(0)];
}
kernel void values(global long *out, long2 pair, float3 triple, float2 z, global int *nothing) {
    out[0] = pair.x, out[1] = pair.y, out[2] = triple.z, out[3] = z.y, out[4] = !nothing;
}
"""
FLOAT3 = quern.vector_dtype("float32", 3)
SPIN = quern.Struct("spin", [("axis", "i1"), ("rates", "f4", 2)])
PARTICLE = quern.Struct("particle", [("hits", "u1"), ("place", FLOAT3), ("spin", SPIN)])
PUSH = """kernel void push(global particle *p, float3 by, spin turn) {
    global particle *own = p + get_global_id(0);
    own->place += by, own->hits++, own->spin.rates[1] += turn.rates[0] * turn.axis;
}"""


@pytest.fixture(scope="module")
def program():
    return quern.Program(SOURCE)


def floats(*values):
    return quern.asarray(np.float32(values))


def particles(count):
    host = np.zeros(count, PARTICLE.dtype)
    host["place"]["z"], host["hits"] = np.arange(count), 7
    return host


def test_a_launch_writes_views_and_spares_earlier_results(program):
    v = floats(1, 2, 3, 4, 5)
    earlier = v + 1
    program.scale(3, 4, v[::2], np.float64(10), np.int8(3), round_up=True)
    same((v, earlier), (np.float32([10, 2, 30, 4, 50]), np.float32([2, 3, 4, 5, 6])))


def test_sizes_offsets_and_local_memory(program):
    out = quern.zeros((3, 4), "int32")
    program.places((4, 2), [2, 1], out, 4, global_offset=(0, 1))
    same(out, np.int32([[0] * 4, [21] * 4, [22] * 4]))
    v = quern.arange(8, dtype="int32")
    program.mirror(v.shape, (4,), v, quern.LocalMemory(16))
    same(v, np.int32([3, 2, 1, 0, 7, 6, 5, 4]))


@pytest.mark.parametrize(
    "triple", [(1, 2, 3), np.float32([1, 2, 3]), np.array((1, 2, 3, 9), FLOAT3)]
)
def test_vectors_complex_numbers_and_null(program, triple):
    out = quern.zeros(5, "int64")
    program.values(1, None, out, [2**62 + 1, -5], triple, 1 + 4j, None)
    same(out, np.int64([2**62 + 1, -5, 3, 4, 1]))


def test_refused_launches_change_nothing(program):
    v = floats(1, 2)
    other = quern.Device.open()
    for error, text, sizes, args in [
        (TypeError, "got 2 arguments", (2, None), (v, 1)),
        (TypeError, "'uint n', but got 1.5", (2, None), (v, 2, 1.5)),
        (TypeError, "builtins.str; pass a number", (2, None), (v, "2", 2)),
        (TypeError, "convert it to float32", (2, None), (v.astype("int32"), 2, 2)),
        (TypeError, "a write would be lost", (2, None), (np.ones(2, "f4"), 2, 2)),
        (TypeError, "pass an array", (2, None), (3.0, 2, 2)),
        (OverflowError, "", (2, None), (v, 2, 2**70)),
        (ValueError, "to_device", (2, None), (v, quern.asarray(2.0, device=other), 2)),
        (ValueError, "need 1 sizes", (2, (1, 1)), (v, 2, 2)),
        (ValueError, "", ((1, 1, 1, 2), None), (v, 2, 2)),
        (ValueError, "", (-1, None), (v, 2, 2)),
        (ValueError, "", ((), None), (v, 2, 2)),
        (TypeError, "", (2.5, None), (v, 2, 2)),
    ]:
        with pytest.raises(error, match=text or None):
            program.scale(*sizes, *args)
    with pytest.raises(TypeError, match="LocalMemory"):
        program.mirror(1, None, v.astype("int32"), 4)
    same(v, np.float32([1, 2]))


def test_files_options_and_logs(tmp_path):
    (tmp_path / "include").mkdir()
    (tmp_path / "include/base.h").write_text("#define BASE 100\n")
    (tmp_path / "k.cl").write_text(
        '#include "base.h"\nkernel void set(global int *v) { *v = BASE + STEP + EXTRA + ON; }'
    )
    built = quern.Program.from_file(
        tmp_path / "k.cl",
        defines={"STEP": 20, "ON": True},
        options=["-D", "EXTRA=3"],
        include_dirs=[tmp_path / "include"],
    )
    v = quern.zeros(1, "int32")
    built.kernel()(1, None, v)
    assert (v.item(), built.kernel_names, "BASE 100" in built.source) == (124, ["set"], True)
    (parameter,) = built.set.info().parameters
    assert (parameter.name, parameter.kind, parameter.is_written) == ("v", "global", True)
    with pytest.raises(quern.BuildError, match=r"(?s)mine.cl:2.*missing"):
        quern.Program("kernel void f() {\n missing = 1; }", name="mine.cl")
    pytest.raises(FileNotFoundError, quern.Program.from_file, tmp_path / "none.cl")
    pytest.raises(AttributeError, getattr, built, "other")
    pytest.raises(ValueError, quern.Program, "kernel void f() {}\0")


def test_a_kernel_follows_its_arrays_and_survives_pickling(program):
    v = quern.asarray(np.float32([1, 2]), device=quern.Device.open())
    pickle.loads(pickle.dumps(program.scale))(2, None, v, 3, 2)
    same(v, np.float32([3, 6]))


def test_under_jit_and_with_a_gradient(program):
    @quern.with_gradient(lambda inputs, outputs, cotangents: (3 * inputs[0] ** 2 * cotangents[0],))
    def cube(x):
        y = quern.empty_like(x)
        program.cube(x.shape, None, y, x)
        return y

    @quern.jit
    def step(x, factor):
        slope = quern.grad(lambda x: cube(x).sum())(x)
        # It is built while the function is traced, and freed before the replays.
        quern.Kernel(SOURCE, "scale", defines={"FRESH": 1})(x.size, None, slope, factor, x.size)
        return slope

    same(step(floats(1, 2), 2.0), np.float32([6, 24]))
    gc.collect()
    same(step(floats(3, 4), 0.5), np.float32([13.5, 24]))
    # NumPy's scalar is an array to jit, and a parameter by value would have to read it.
    pytest.raises(quern.TraceError, step, floats(3, 4), np.float32(2))


def test_records_go_through_a_kernel():
    assert [PARTICLE.dtype.fields[name][1] for name in ("place", "spin")] == [16, 32]
    assert "float3 place;\n    spin spin;" in PARTICLE.declaration()
    push = quern.Kernel(PUSH, structs=[PARTICLE])
    host = particles(4)
    records = quern.RecordArray(host)
    turn = np.array((2, [1.5, 0]), [("axis", "i1"), ("rates", "f4", 2)])[()]
    push(2, None, records[1::2], (0, 0, 10), turn)
    host["place"]["z"][1::2] += 10
    host["hits"][1::2] += 1
    host["spin"]["rates"][1::2, 1] = 3
    np.testing.assert_array_equal(records.get(), host, strict=True)
    same(records["place"], np.float32([[0, 0, z] for z in host["place"]["z"]]))
    same(records["spin"]["rates"], host["spin"]["rates"])

    wrong = quern.Struct("particle", [("hits", "i4"), ("place", FLOAT3), ("spin", SPIN)])
    with pytest.raises(TypeError, match="field 'hits'"):
        push(1, None, quern.RecordArray.zeros(1, wrong), (0, 0, 0), turn)

    @quern.jit
    def pushed(data):
        moved = quern.RecordArray.from_bytes(data.copy(), PARTICLE)
        push(len(moved), None, moved, (0, 0, 1), turn)
        return moved["hits"]

    same(pushed(records.bytes), host["hits"] + 1)


def test_fields_and_records_are_assigned():
    packed = np.array([(1, 2.5), (3, 4.5), (5, 6.5)], [("a", "u1"), ("b", ">f8")])
    records = quern.RecordArray(packed)
    assert records.dtype.itemsize == 16
    records["b"] = records["b"] * records["a"]
    records["a"] = 9
    records[0] = (7, 0.5)
    assert records.get().tolist() == [(7, 0.5), (9, 13.5), (9, 32.5)]
    assert records[quern.asarray([2, 0])].get().tolist() == [(9, 32.5), (7, 0.5)]
    many = quern.RecordArray(particles(2))
    many["place"], many["spin"] = [1, 2, 3], (4, [5, 6])
    assert (many.get()["place"]["y"][1], many.get()["spin"]["rates"][0, 1]) == (2, 6)
    pytest.raises(KeyError, records.__getitem__, "c")
    pytest.raises(IndexError, records.__getitem__, (0, 0))
    pytest.raises(TypeError, quern.RecordArray, np.zeros(2, [("name", "U4")]))
    pytest.raises(TypeError, quern.RecordArray, np.zeros(2))
    pytest.raises(ValueError, quern.Struct("no name", packed.dtype).declaration)


def test_elementwise_template():
    axpy = quern.ElementwiseKernel(
        "float *y, const float *x, float a",
        "y[i] += a * twice(x[i])",
        preamble="#define twice(x) 2 * x",
    )
    y = floats(1, 1, 1)
    axpy(y, np.float32([1, 2, 3]), 5, range=range(2, -1, -2))
    same(y, np.float32([11, 1, 31]))
    pytest.raises(IndexError, axpy, y, floats(1, 2), 5)
    pytest.raises(quern.BuildError, quern.ElementwiseKernel("float *y", "y[i] = z"), y)


def test_reduction_template():
    x = floats(3, -1, 4, 2)
    same(quern.ReductionKernel("float32", "0", "a + b")(x, range=slice(1, 3)), np.float32(3))
    extent = quern.ReductionKernel(
        quern.vector_dtype("float32", 2),
        "(float2)(FLT_MAX, -FLT_MAX)",
        "(float2)(fmin(a.x, b.x), fmax(a.y, b.y))",
        "(float2)(x[i])",
        "const float *x",
    )
    same(extent(x), np.float32([-1, 4]))
    same(quern.ReductionKernel("complex64", "0", "a + b")(x * 1j + 1), np.complex64(4 + 8j))
    best = quern.Struct("best", [("value", "f4"), ("place", "i4")])
    argmax = quern.ReductionKernel(
        best,
        "(best){-FLT_MAX, -1}",
        "a.value > b.value ? a : b",
        "(best){x[i], i}",
        "const float *x",
    )
    assert argmax(x).get().tolist() == (4, 2)
    same(quern.jit(lambda x: argmax(x)["place"])(x), np.int32(2))


def test_scan_template():
    x = np.int32([[3, 1, 4, 1, 5], [9, 2, 6, 5, 3]])
    running = quern.ScanKernel("int32", "max(a, b)", "INT_MIN")
    same(running(x, reverse=True), np.maximum.accumulate(x[:, ::-1], 1)[:, ::-1])
    same(running(x[1], starts=[0, 1, 0, 1, 0]), np.int32([9, 2, 6, 5, 5]))
    keep = quern.ScanKernel(
        "int32",
        "a + b",
        "0",
        "x, least",
        input_expr="x >= least",
        output_expr="x",
        place_expr="item > previous ? previous : -1",
    )
    same(keep(x[0], 3), np.int32([3, 4, 5, 0, 0]))
    pytest.raises(TypeError, keep, x)


def test_images_and_samplers():
    if not quern.Image.formats():
        pytest.skip("the device has no images")
    shift = quern.Kernel("""
        kernel void shift(read_only image2d_t from, write_only image2d_t to, sampler_t sampler) {
            int2 at = (int2)(get_global_id(0), get_global_id(1));
            write_imagef(to, at, read_imagef(from, sampler, (float2)(at.x + 1.0f, at.y + 0.5f)));
        }""")
    host = np.arange(24, dtype="f4").reshape(2, 3, 4)
    image = quern.Image(host)
    assert (image.size, image.channels, image.type) == ((3, 2), 4, "float32")
    out = image.empty_like()
    shift(out.global_size, None, image, out, quern.Sampler(False, "clamp", "linear"))
    same(out.to_array(), (host + np.pad(host[:, 1:], ((0, 0), (0, 1), (0, 0)))) / 2, 1e-2)

    grey = quern.Image.empty((3, 2), type="unorm8", channels=1, multiple=4)
    grey.assign(np.full((2, 3), 0.2, "f4"))
    assert grey.global_size == (4, 4)
    same(grey.to_array(), np.full((2, 3), 51, "u1"))
    pytest.raises(TypeError, shift, (3, 2), None, host, out, quern.Sampler())
    pytest.raises(ValueError, shift, (3, 2), None, image, out, quern.Sampler(False, "repeat"))
    pytest.raises(ValueError, quern.Image, host, type="half")
    for size in (), (4,), (1, 1, 1, 1), (-1, 2):
        pytest.raises(ValueError, quern.Image.empty, size)


def test_timers_profiles_and_explanations(program):
    v = floats(1, 2)
    with quern.profile() as profile, quern.explain() as plan, quern.Timer() as timer:
        for _ in range(3):
            program.scale(2, None, v, 2, 2)
        quern.eval(quern.sin(v))
        pytest.raises(RuntimeError, getattr, timer, "ms")
        pytest.raises(RuntimeError, quern.explain().__enter__)
    assert {row.name: row.calls for row in profile.rows}["scale"] == 3
    assert timer.ms == pytest.approx(sum(row.ms for row in profile.rows))
    assert "scale" in str(profile) and "sin(" in str(plan) and plan.graph.startswith("digraph")
    with pytest.raises(ZeroDivisionError), quern.explain():
        raise ZeroDivisionError
    with quern.explain() as plan:
        event = quern.Event()
    event.wait()
    assert event.is_done() and "sin(" not in str(plan)


def test_properties():
    info = quern.default_device().info
    found = quern.device_properties()
    assert found["CL_DEVICE_LOCAL_MEM_SIZE"] == info.local_memory_bytes
    assert (
        len(found["CL_DEVICE_MAX_WORK_ITEM_SIZES"]) == found["CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS"]
    )
    assert found["CL_DEVICE_AVAILABLE"] is True
    assert quern.platform_properties(info)["CL_PLATFORM_NAME"] == info.platform


def test_threads_share_a_kernel_and_free_its_objects():
    device = quern.Device.open()
    objects = [quern.Kernel(SOURCE, "scale", device=device), quern.Event(device)]
    arrays = [quern.ones(2, "float32", device=device) for _ in range(4)]

    def work(kernel, v):
        for _ in range(5):
            kernel(2, None, v, 2, 2)

    threads = [threading.Thread(target=work, args=(objects[0], v)) for v in arrays]
    threads.append(threading.Thread(target=objects.clear))
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    same(arrays, [np.float32([32, 32])] * 4)
    arrays.clear()
    gc.collect()
    assert quern.stats(device).live_handles == 0
