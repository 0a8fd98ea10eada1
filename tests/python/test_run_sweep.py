"""quern run, and the trace that any program can write."""

import json
import shlex

import numpy as np
import pytest
from binding import quern

KERNELS = """
typedef struct { float3 gain; int shift; } settings;
kernel void scale(global float *v, float factor, uint n) {
    if (get_global_id(0) < n) v[get_global_id(0)] *= factor;
}
kernel void add(global const int *a, global const int *b, global int *sum) {
    sum[get_global_id(0)] = a[get_global_id(0)] + b[get_global_id(0)];
}
kernel void delay(global const int *a, global int *out, int2 by) {
    out[get_global_id(0)] += get_global_id(0) < by.x ? by.y : a[get_global_id(0) - by.x];
}
kernel void places(global int2 *out) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    out[at.y * get_global_size(0) + at.x] = at;
}
kernel void adjust(global float3 *rows, settings s, int2 more) {
    rows[get_global_id(0)] = rows[get_global_id(0)] * s.gain + (float)(s.shift + more.y);
}
kernel void tweak(global settings *all) {
    all[get_global_id(0)].gain.z += all[get_global_id(0)].shift--;
}
kernel void reverse(global int *v, local int *room, global int *group) {
    room[get_local_id(0)] = v[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    v[get_global_id(0)] = room[get_local_size(0) - 1 - get_local_id(0)];
    if (get_global_id(0) == 0) *group = get_local_size(0);
}
kernel void swap(global uchar4 *p) {
    size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
    p[i] = p[i].zyxw;
}
"""
SHIFT = """
kernel void shift(read_only image2d_t src, write_only image2d_t dst, sampler_t s, float2 by) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(dst, at, read_imagef(src, s, convert_float2(at) + 0.5f + by));
}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "k.cl").write_text(KERNELS)
    (tmp_path / "shift.cl").write_text(SHIFT)
    return tmp_path


def run(line, status=0, **environment):
    done = quern("run", *shlex.split(line), **environment)
    if "has no images" in done.stderr or "this build of Quern has no" in done.stderr:
        pytest.skip(done.stderr)
    assert done.returncode == status, done.stderr
    return done


def test_arguments_go_by_name_and_are_converted():
    done = run("k.cl --kernel scale m=4 factor=2.5 'v=arange(m)' n=v.size-1")
    assert done.stdout == "[0.  2.5 5.  3. ]\n"
    np.save("a.npy", np.float32([1, -2, 2**24]))
    run("k.cl --kernel add a=a.npy b=[1,2,3] 'sum=zeros_like(a)' -o sum=sum.npy")
    assert np.load("sum.npy").dtype == np.int32
    assert np.load("sum.npy").tolist() == [2, 0, 2**24 + 3]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("by=1,7 out=a", "[8 3 5]"),
        ("by=1,7 out=broadcast_to(int32(0),3)", "[7 1 2]"),
        ("by=1,7 out=by[1]+0*a", "[14  8  9]"),
        ("by=[1,7] out=by[1]+0*a", "[14  8  9]"),
    ],
)
def test_each_name_has_a_value_of_its_own(words, expected):
    assert run(f"k.cl --kernel delay a=int32([1,2,3]) {words}").stdout == expected + "\n"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("add a=[1.5] b=[1] sum=[0]", "'global const int *a' cannot hold 1.5"),
        ("add a=[1] b=big.npy sum=[0]", "cannot hold 2147483648, which is element 1"),
        ("scale v=[16777217] factor=1 n=1", "cannot hold 16777217"),
        ("scale v=[1] factor=1 n=-1", "'uint n', but got -1"),
        ("scale v=[1] factor=1 n=1 --local 1000000 --round-up", "takes at most"),
        ("adjust rows=[[1,2,3]] s=1,2,3 more=0,0", "got 3 numbers, and it holds 4"),
        ("reverse v=[1] room=1.5 group=0", "a whole number of elements"),
        ("absent", "no kernel 'absent'; it has"),
    ],
)
def test_a_bad_value_writes_no_file(folder, line, words):
    np.save("big.npy", np.float32([0, 2**31]))
    output = {"add": "sum", "adjust": "rows"}.get(line.split()[0], "v")
    assert words in run(f"k.cl --kernel {line} -o {output}=out.npy", 1).stderr
    assert not (folder / "out.npy").exists()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("k.cl", "--kernel scale"),
        ("k.cl --kernel scale v=[1] factor=1 n=1 m=2", "no parameter 'm'"),
        ("k.cl --kernel add a=1 b=1 sum=1 -o a=a.npy", "a parameter that the kernel writes"),
        ("k.cl --kernel add a=1 b=1 sum=1 -o sum=a.xyz", "gives no format"),
        ("k.cl --global 1,2,3,4", "takes X, X,Y or X,Y,Z"),
        ("", "a file of OpenCL C is needed"),
    ],
)
def test_wrong_usage(line, words):
    assert words in run(line, 2).stderr


def test_missing_arguments_give_a_command_to_fill_in():
    message = run("k.cl --kernel scale 'factor=1 + 1' --local 2 --round-up", 2).stderr
    assert "kernel void scale(global float *v, float factor, uint n)" in message
    line = next(line for line in message.splitlines() if "quern run k.cl" in line)
    assert "--local 2 --round-up" in line
    run(line.replace("quern run", "").replace("SHAPE", "3").replace("NUMBER", "3"))
    assert np.load("OUT.npy").shape == (3,)


def test_the_grid_counts_the_parameters_elements():
    expected = np.stack(np.mgrid[:2, :3][::-1], axis=-1)
    for shape in [(2, 3, 2), (2, 6)]:
        run(f"k.cl --kernel places 'out=zeros({shape})' -o out=out.npy")
        assert np.array_equal(np.load("out.npy"), expected.reshape(shape))


def test_lists_and_local_memory():
    done = run("k.cl --kernel adjust rows=[[1,2,3],[4,5,6]] s=[[1,10,100],1] 'more=0,2*2'")
    assert done.stdout == "[[  6.  25. 305.]\n [  9.  55. 605.]]\n"
    done = run("k.cl --kernel reverse 'v=arange(4)' room=2 group=0 --local 2")
    assert done.stdout == "v =\n[1 0 3 2]\ngroup =\n2\n"


def test_rows_of_numbers_are_structs():
    run("k.cl --kernel tweak all=[[1,2,3.5,10],[4,5,6,-1]] -o all=all.npy")
    assert np.load("all.npy").tolist() == [[1, 2, 13.5, 9], [4, 5, 5, -2]]
    assert "cannot hold 0.5" in run("k.cl --kernel tweak all=[[1,2,3,0.5]]", 1).stderr
    assert "rows of 4 numbers" in run("k.cl --kernel tweak all=[1,2,3]", 1).stderr


RECORDS = {
    "packed": [("gain", "<f4", (3,)), ("shift", "<i4")],
    "nested and swapped": [("gain", [("x", ">f4"), ("y", ">f4"), ("z", ">f4")]), ("shift", ">i2")],
    "as on the device": {"names": ["gain", "shift"], "formats": ["4f4", "i4"], "itemsize": 32},
}


@pytest.mark.parametrize("layout", RECORDS)
def test_records_are_structs(layout):
    records = np.zeros(2, RECORDS[layout])
    records["shift"] = 10, -1
    np.save("in.npy", records)
    run("k.cl --kernel tweak all=in.npy -o all=out.npy")
    found = np.load("out.npy")
    assert found.dtype == records.dtype
    assert found["shift"].tolist() == [9, -2]
    assert [gain[2] for gain in found["gain"]] == [10, -1]
    assert run("k.cl --kernel tweak all=in.npy").stdout.split()[3:5] == ["10.", "9.]"]


def test_records_that_do_not_fit(folder):
    for fields, words in [("f4,f4", "has 2 in 8"), ("f4,f4,f4,U2", "not a number")]:
        np.save("in.npy", np.zeros(2, fields))
        assert words in run("k.cl --kernel tweak all=in.npy", 1).stderr
    np.save("in.npy", np.full(2, 0.5, "f4,f4,f4,f4"))
    assert "cannot hold 0.5" in run("k.cl --kernel tweak all=in.npy", 1).stderr
    whole = (folder / "in.npy").read_bytes()
    for damaged, words in [(whole[:-1], "cut short"), (whole.replace(b")]", b"))"), "damaged")]:
        (folder / "in.npy").write_bytes(damaged)
        assert words in run("k.cl --kernel tweak all=in.npy", 1).stderr


def test_values_and_sizes_may_name_any_other():
    done = run("k.cl --kernel scale 'n=len(v)' factor=m 'v=ones(m)' m=3 --global v.size")
    assert (done.stdout, done.stderr) == ("[3. 3. 3.]\n", "")
    done = run("k.cl --kernel places 'out=zeros((2, 3, 2))' --global w,2 w=3 --local 'w,1'")
    assert "[2 1]]]" in done.stdout
    assert "need each other" in run("k.cl --kernel scale n=factor factor=n v=[1]", 1).stderr
    assert "'nope'" in run("k.cl --kernel scale 'n=len(v)' factor=1 v=nope", 1).stderr
    assert "whole numbers" in run("k.cl --kernel scale n=1 factor=1 v=[1] --global n/2", 2).stderr


def test_defines_includes_and_build_errors(folder):
    (folder / "a b").mkdir()
    (folder / "a b" / "k.h").write_text("#define K (N + 1)")
    (folder / "one.cl").write_text('#include "k.h"\nkernel void f(global int *v) { *v = K; }')
    assert run("one.cl v=0 -DN=41 -I 'a b'").stdout == "42\n"
    assert "one.cl:2:" in run("one.cl v=0 -I 'a b'", 1).stderr


def test_repeats_start_afresh():
    done = run("k.cl --kernel scale v=[1] factor=2 n=1 --stats --repeat 3")
    stats = json.loads(done.stderr.splitlines()[-1])
    assert done.stdout == "[2.]\n"
    assert stats["launches"] == 1
    assert stats["median_ms"] > 0


def test_pictures(q):
    values = np.arange(45, dtype=np.uint8).reshape(3, 5, 3) * 4
    np.save("in.npy", values)
    run("shift.cl src=in.npy s=linear,clamp by=0.5,0 -o dst=out.png")
    found = q.load("out.png").astype(int)
    assert found.shape == (3, 5, 4)
    assert np.allclose(found[:, :4, :3], values[:, :4] + 6, atol=1)
    assert np.allclose(found[:, 4, 3], 128, atol=1)
    deep = np.uint16([[1, 300], [65535, 40000]])
    q.save(deep, "deep.png")
    run("shift.cl src=deep.png s=nearest by=0,0 -o dst=out.png")
    assert np.array_equal(q.load("out.png")[..., 1], deep)
    assert "not 'cubic'" in run("shift.cl src=in.npy s=cubic by=0,0", 1).stderr
    run("k.cl --kernel swap p=in.npy -o p=out.png")
    assert np.array_equal(q.load("out.png"), np.dstack([values[..., ::-1], np.full((3, 5), 255)]))


def test_a_trace_is_json_in_order(folder):
    run("k.cl --kernel scale v=[1,2] factor=2 n=2", QUERN_TRACE="trace-%p.json")
    (path,) = folder.glob("trace-[0-9]*.json")
    events = [e for e in json.loads(path.read_text())["traceEvents"] if e["ph"] == "X"]
    assert [e["name"] for e in events][-2:] == ["scale", "download"]
    assert events[-2]["args"]["bytes"] == 8
    assert all(e["dur"] >= 0 for e in events)


def test_a_trace_keeps_a_name_outside_ascii(folder):
    (folder / "k.cl").write_text("kernel void größe(global int *v) { *v = 1; }", encoding="utf-8")
    done = quern("run", "k.cl", "v=0", "--global", 1, QUERN_TRACE="trace.json")
    if "Symbol name with unsupported characters" in done.stderr:
        pytest.skip("NVIDIA's compiler takes only ASCII names")
    assert done.returncode == 0, done.stderr
    events = json.loads((folder / "trace.json").read_bytes())["traceEvents"]
    assert "größe" in [event["name"] for event in events]
