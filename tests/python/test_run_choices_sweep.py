"""What `quern run` works out from a kernel's source: its grid, group size, outputs and images.

Oclgrind reports any access outside an array, so a grid that is too large fails here too."""

import shlex

import numpy as np
import pytest
from binding import quern

X, Y, Z = (f"get_global_id({dimension})" for dimension in range(3))
SUM = """
kernel void f(global const float *a, global float *sums, local float *room) {
    size_t own = get_local_id(0);
    room[own] = a[get_global_id(0)];
    for (size_t reach = get_local_size(0) / 2; reach > 0; reach >>= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (own < reach) room[own] += room[own + reach];
    }
    if (own == 0) sums[get_group_id(0)] = room[0];
}"""
IMAGES = f"""
#define AT (int2)({X}, {Y})
#define JOIN(a, b) a##b
uint4 fetch(read_only image2d_t from) {{ return read_imageui(from, AT); }}
kernel void copy(read_only image2d_t a, write_only image2d_t b) {{
    write_imagef(b, AT, read_imagef(a, AT));
}}
kernel void halve(read_only image2d_t a, write_only image2d_t b) {{
    /* not write_imagef */ JOIN(write_image, ui)(b, AT, fetch(a) / 2);
}}
kernel void weigh(read_only image2d_t a, read_only image2d_t w, write_only image2d_t b) {{
    write_imagei(b, AT, convert_int4(convert_float4(fetch(a)) * read_imagef(w, AT)));
}}
kernel void turn(read_only image2d_t a, write_only image2d_t b) {{
    write_imageui(b, (int2)({Y}, {X}), fetch(a));
}}
kernel void either(read_only image2d_t a, global float *v, int whole) {{
    v[0] = whole ? fetch(a).x : read_imagef(a, AT).x;
}}"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run(source, line, status=0):
    with open("k.cl", "w") as file:
        file.write(source)
    done = quern("run", "k.cl", *shlex.split(line))
    if "has no images" in done.stderr:
        pytest.skip(done.stderr)
    assert done.returncode == status, done.stderr
    return done


def counting(body, before=""):
    return f"{before}\nkernel void f(global int *v, int w) {{ {body} }}"


# Each adds 1 to every element exactly once, if the grid is right.
COVERS = [
    (f"v[{X}] += 1;", (3, 4), "12"),
    (f"/* {Y} */ size_t i = {X}; if (i < 12) *(v + i) += 1; // {Z}\n", (3, 4), "12"),
    (f"v[{Y} * w + {X}]++;", (3, 4), "4,3"),
    (f"v[{Y} * w + {X}]++;", (12,), "4,3"),
    (f"int row = {X}, column = {Y}; v[row * w + column]++;", (3, 4), "3,4"),
    (f"v[{X} * get_global_size(1) + {Y}]++;", (3, 4), "3,4"),
    (f"v[{Y} * get_global_size(0) + {X}]++;", (3, 1), "1,3"),
    (f"v[{Y} * get_global_size(0) + {X}]++;", (2, 3, 4), "4,6"),
    (f"v[mad24((int){Z}, 3, (int){Y}) * w + {X}]++;", (2, 3, 4), "4,3,2"),
    (f"for (int j = 0; j < w; j++) v[{X} * w + j]++;", (3, 4), "3"),
    (f"v += {X} << 2; int j = 0; do {{ ++*v++; }} while (++j < 4);", (3, 4), "3"),
    (f"v[2 * {X}]++; v[2 * {X} + 1]++;", (3, 4), "6"),
    (f"v[11 - {X}]++;", (12,), "12"),
    (f"v[{Y}]++;", (5,), "1,5"),
    (f"vstore3((int3)(1), {Y} * w + {X}, v);", (2, 4, 3), "4,2"),
    (f"global int4 *q = (global int4 *)v; q[{X}] = 1;", (3, 4), "3"),
    (f"int2 p; p.x = {X}; p.y = {Y}; atomic_inc(&v[p.s1 * w + p.x]);", (3, 4), "4,3"),
    (f"for (int i = {X}; i < 12; i += get_global_size(0)) v[i]++;", (3, 4), "12"),
    ("v[get_group_id(0) * get_local_size(0) + get_local_id(0)]++;", (3, 4), "12"),
    (f"for (int i = {X}; i < 5; i += get_local_size(0) * get_num_groups(0)) v[i]++;", (5,), "5"),
    ("v[get_group_id(0) * 3 + get_local_id(0)]++;", (12,), "12"),
    ("for (int i = 0; i < 5; i++) v[i]++;", (5,), "1"),
]


@pytest.mark.parametrize(("body", "shape", "grid"), COVERS)
def test_the_grid_follows_the_index(body, shape, grid):
    done = run(counting(body), f"'v=zeros({shape})' w=4 -o v=v.npy")
    assert np.array_equal(np.load("v.npy"), np.ones(shape))
    assert f"the grid is {grid}, " in done.stderr


@pytest.mark.parametrize(
    ("before", "body", "options"),
    [
        (f"size_t place(int n) {{ return {Y} * n + {X}; }}", "v[place(w)]++;", ""),
        (f"void bump(global int *row) {{ row[{X}]++; }}", f"bump(v + {Y} * w);", ""),
        (
            "#define ID(d) get_global_id(d)\n#define AT(x, y) v[(y) * \\\n w + (x)]",
            "AT(ID(0), ID(1))++;",
            "",
        ),
        ("enum { A = 3, B };\nconstant int N = B;", f"v[{Y} * N + {X}]++;", ""),
        (
            f"#if RANK == 2 && !defined(A)\n#define I {Y} * w + {X}\n#else\n#define I {X}\n#endif",
            "v[I]++;",
            "-DRANK=2",
        ),
        (
            f"#if RANK < 2\n#define I {X}\n#elif RANK\n#define I {Y} * w + {X}\n#endif",
            "v[I]++;",
            "--build-options '-D RANK=2'",
        ),
        (
            "#ifdef cl_khr_fp64\ntypedef int real;\n#else\ntypedef uint real;\n#endif",
            f"v[(real){Y} * w + {X}]++;",
            "",
        ),
        (f"kernel void g(global int *v) {{ v[{Z}]++; }}", f"v[{Y} * w + {X}]++;", "--kernel f"),
    ],
)
def test_functions_and_macros_are_followed(before, body, options):
    done = run(counting(body, before), f"'v=zeros((3, 4))' w=4 {options}")
    assert done.stdout == f"{np.ones((3, 4), int)}\n"
    assert "the grid is 4,3, to cover 'v'; --global" in done.stderr


@pytest.mark.parametrize(
    "body",
    [
        f"v[{X} + 1]++;",
        f"v[{X} / 2]++;",
        f"for (int j = 0; j < 3; j++) v[j * w + {X}]++;",
        f"v[{X} * 5]++;",
        f"v[{X}] = {Y};",
        "v[get_global_id(v[0])]++;",
        f"\n#ifdef __IMAGE_SUPPORT__\nv[{Y} * w + {X}]++;\n#else\nv[{X}]++;\n#endif\n",
        f"goto on; on: v[{X}]++;",
    ],
)
def test_in_doubt_it_asks_for_the_grid(folder, body):
    done = run(counting(body), "'v=zeros(12)' w=4 -o v=v.npy", 2)
    assert "give --global" in done.stderr
    assert not (folder / "v.npy").exists()


def test_only_what_is_written_is_an_output():
    source = f"""kernel void f(global float *row, global float *out, int w) {{
        int x = {X}, y = {Y}; out[y*w + x] = row[x]; }}"""
    line = "'row=arange(3)' 'out=zeros((2,3))' w=3"
    assert run(source, line).stdout == "[[0. 1. 2.]\n [0. 1. 2.]]\n"
    run(source, f"{line} -o row=row.npy -o out=out.npy")
    assert np.load("out.npy").tolist() == [[0, 1, 2]] * 2
    assert "row=FILE.npy" in run(source, "", 2).stderr


@pytest.mark.parametrize(
    "body",
    [
        "global int *p = w ? v : u; *p = 1;",
        "global int *p = u, *q = u; for (int i = 0; i < 3; i++) { *p = 1; p = q; q = v; }",
        "struct { global int *p; } s; s.p = v; *s.p = 1;",
        "global int *list[] = {u, v}; *list[w] = 1;",
        "global int *p = v, *__private *q = &p; **q = 1;",
        "*(global int *)((size_t)v ^ 0) = 1;",
        "atomic_add(v, 1);",
        "local int one[1]; one[0] = 1; barrier(CLK_LOCAL_MEM_FENCE);"
        "event_t e = async_work_group_copy(v, one, 1, 0);"
        "wait_group_events(1, &e);",
    ],
)
def test_a_write_through_an_alias_is_printed(body):
    source = f"kernel void f(global int *u, global int *v, int w) {{ {body} }}"
    assert run(source, "u=[7,7] v=[0] w=1 --global 1").stdout.endswith("[1]\n")


def test_inputs_give_the_grid_where_outputs_cannot():
    source = f"kernel void f(global int *bins, global uchar *a) {{ atomic_inc(bins + a[{X}]); }}"
    assert run(source, "bins=[0,0] a=[1,0,1,1,1]").stdout == "[1 4]\n"
    both = f"kernel void f(global int *a, global int *b) {{ a[{X}] = b[{X}] = 1; }}"
    message = run(both, "a=[0,0] b=[0,0,0]", 2).stderr
    assert "'a' suggests a grid of 2, and 'b' one of 3; give --global" in message


def test_the_group_size_is_told():
    done = run(SUM, "'a=ones(32)' 'sums=zeros(4)' room=16")
    assert done.stdout == "[8. 8. 8. 8.]\n"
    assert "the group size is 8" in done.stderr and "--local" in done.stderr
    assert "give --local" in run(SUM, "'a=ones(32)' 'sums=zeros(1)' room=8", 2).stderr
    # Groups of 6 would fill the sums, and lose elements as they halve.
    assert "give --local" in run(SUM, "'a=ones(12)' 'sums=zeros(2)' room=6", 2).stderr
    done = run(SUM, "'a=ones(8)' 'sums=zeros(2)' room=4 --global 8 --local 4")
    assert (done.stdout, done.stderr) == ("[4. 4.]\n", "")


def test_a_tile_sets_the_group_size():
    source = f"""kernel void f(global int *v, int w) {{
        local int tile[2][2];
        tile[get_local_id(1)][get_local_id(0)] = v[{Y} * w + {X}];
        barrier(CLK_LOCAL_MEM_FENCE);
        v[{Y} * w + {X}] = tile[get_local_id(0)][get_local_id(1)]; }}"""
    done = run(source, "'v=arange(8).reshape(2, 4)' w=4")
    assert done.stdout == "[[0 4 2 6]\n [1 5 3 7]]\n"
    assert "the group size is 2,2" in done.stderr


def test_each_image_has_the_type_of_its_own_calls():
    grey = "'a=full((1, 2), 200, uint8)' -o b=b.npy"
    assert "'b' is an image of 2,1 in uint8" in run(IMAGES, f"--kernel halve {grey}").stderr
    assert np.load("b.npy")[..., 0].tolist() == [[100, 100]]
    run(IMAGES, f"--kernel copy {grey}")
    assert np.load("b.npy")[0, 0, 0] == pytest.approx(200 / 255)
    run(IMAGES, f"--kernel weigh {grey} w=[[-1.,2]]")
    assert np.load("b.npy")[..., 0].tolist() == [[-200, 400]]
    run(IMAGES, f"--kernel halve {grey} --image-type b=uint16")
    assert np.load("b.npy").dtype == np.uint16
    run(IMAGES, "--kernel turn a=[[1,2,3]] 'b=zeros((3, 1), uint8)' -o b=b.npy")
    assert np.load("b.npy").tolist() == [[1], [2], [3]]


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("either a=[[1]] v=[0] whole=1", 2, "give --image-type a=TYPE"),
        ("either a=[[1]] v=[0] whole=1 --image-type a=uint8", 0, ""),
        ("halve a=[[1]] --image-type a=float32", 2, "undefined for the type float32"),
        ("halve a=[[1]] --image-type a=byte", 2, "not 'byte'"),
        ("halve a=[[1]] --image-type c=uint8", 2, "for an image"),
        ("halve a=[[-1]]", 1, "cannot hold -1"),
        ("halve a=[[0.5]]", 1, "cannot hold 0.5"),
    ],
)
def test_doubtful_images(line, status, words):
    assert words in run(IMAGES, f"--kernel {line}", status).stderr
