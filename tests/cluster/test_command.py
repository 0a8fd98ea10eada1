"""The quern-mpi command."""

import json
import os
import re
import signal
import socket
import time

import numpy as np
import pytest
import scipy.io
from launch import BUILD, COMMAND, QUICKLY, ROOT, SHARED, SIMULATOR, quern_mpi, run, start, wait

# isort: split
from binding import Context

BAND = "diags([-1, 2.1, -1], [-1, 0, 1], shape=(40, 40), dtype=float32)"


def done(job):
    assert job.returncode == 0, job.stderr
    return job.stdout


def stats_of(job):
    return json.loads(job.stderr.splitlines()[-1])


@pytest.fixture(scope="module")
def has_float64():
    context = Context()
    found = context.has("float64")
    context.close()
    if not found:
        pytest.skip("the device lacks float64")


def test_info_lists_every_rank():
    lines = done(quern_mpi(2, "info", "--weights=3,1", small=True)).splitlines()
    host = socket.gethostname().split(".")[0]
    rows = [(words[0], words[1].split(".")[0], words[2]) for words in map(str.split, lines[1:3])]
    assert rows == [("0", host, "75.0%"), ("1", host, "25.0%")]


def test_ranks_spread_over_a_machines_devices():
    job = quern_mpi(3, "info", "--json", "--device", "pocl", POCL_DEVICES="basic basic")
    if "no device matches" in job.stderr:
        pytest.skip("PoCL is not installed")
    first, second, third = (rank["index"] for rank in json.loads(done(job))["ranks"])
    assert first == third != second


def test_info_shows_each_ranks_properties():
    assert done(quern_mpi(3, "info", "--all", small=True)).count("CL_DEVICE_MAX_COMPUTE_UNITS") == 3


def test_bench_draws_and_compares(tmp_path):
    saved, chart = tmp_path / "run.json", tmp_path / "run.svg"
    saved.write_text(
        done(quern_mpi(2, "bench", "--quick", "--only", "latency", "--json", "--svg", chart))
    )
    assert all(
        rank["launch_us"] > 0 and rank["bandwidth_gbps"] is None
        for rank in json.loads(saved.read_text())["ranks"]
    )
    assert "link latency" in chart.read_text()
    assert done(quern_mpi(2, "bench", "--compare", saved, saved)).count("rank 1") == 3


def test_bench_measures_the_links():
    report = json.loads(done(quern_mpi(3, "bench", "--links", "--json", small=True)))
    assert [link["to"] for link in report["links"]] == [1, 2]
    assert all(link["latency_us"] > 0 and link["bandwidth_gbps"] > 0 for link in report["links"])


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["eval", "1", "--weights", "1"], 2, "a number from 0 up for each of the 2 ranks"),
        (["solve", "A", "--checkpoint-interval", "5"], 2, "needs --checkpoint"),
        (["eval", "sort(a)", "a=arange(5)"], 1, "sort: this is not distributed"),
    ],
)
def test_one_rank_speaks(words, status, message):
    job = quern_mpi(2, *words, small=True)
    assert (job.returncode, job.stdout, job.stderr.count(message)) == (status, "", 1)


def test_ranks_with_different_commands_do_not_hang():
    job = run((1, *SIMULATOR, COMMAND, "eval", "1"), (1, COMMAND, "eval"))
    assert job.returncode == 1
    assert "1 of 2 ranks could not start" in job.stderr


def test_other_formats_are_gathered_with_a_word(tmp_path):
    (tmp_path / "in.csv").write_text("1,2\n3,4\n5,6\n")
    job = quern_mpi(2, "eval", "a + 1", "a=in.csv", "-o", "out.csv", cwd=tmp_path, small=True)
    assert "out.csv was gathered on rank 0" in job.stderr
    assert np.loadtxt(tmp_path / "out.csv", delimiter=",").tolist() == [[2, 3], [4, 5], [6, 7]]


def test_a_failed_write_on_one_rank_leaves_the_old_file(tmp_path):
    np.save(tmp_path / "out.npy", [1, 2])
    words = (COMMAND, "eval", "arange(10**7, dtype=int32)", "-o", "out.npy")
    limited = ("bash", "-c", 'trap "" XFSZ && ulimit -f 30000 && exec "$@"', "bash")
    job = run((1, *words), (1, *limited, *words), cwd=tmp_path)
    assert job.returncode == 1
    assert re.search("rank 1 on .*cannot write out.npy: File too large", job.stderr)
    assert [path.name for path in tmp_path.iterdir()] == ["out.npy"]
    assert np.load(tmp_path / "out.npy").tolist() == [1, 2]


def test_a_killed_rank_ends_the_job_and_leaves_no_partial_file(tmp_path):
    """The solve writes its checkpoint all the time, and would take many minutes."""
    matrix = "diags([-1, 2, -1], [-1, 0, 1], shape=(400, 400), dtype=float32)"
    words = (*SIMULATOR, COMMAND, "solve", matrix, "--method", "jacobi", "-o", "out.npy")
    words += ("--checkpoint", "x.npy", "--checkpoint-interval", 1, "--max-iterations", 10**6)
    victim = ("sh", "-c", 'echo $$ >pid && exec "$@"', "sh")
    job = start((1, *words), (1, *victim, *words), cwd=tmp_path)
    while not (tmp_path / "x.npy").exists():
        assert job.poll() is None, job.communicate()
        time.sleep(0.01)
    os.kill(int((tmp_path / "pid").read_text()), signal.SIGKILL)
    assert wait(job).returncode != 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["pid", "x.npy"]
    x = np.load(tmp_path / "x.npy")
    assert x.shape == (400,)
    assert x[0] == pytest.approx(x[-1]) and x[0] >= 0.5


def test_a_solve_resumes_with_another_number_of_ranks(tmp_path):
    words = ("solve", BAND, "--method", "cg", "--checkpoint", "x.npy", "--json")
    limit = ("--max-iterations", 15, "--checkpoint-interval", 4)
    first = quern_mpi(3, *words, *limit, cwd=tmp_path, small=True)
    assert (first.returncode, json.loads(first.stdout)["reason"]) == (1, "iteration limit")
    second = quern_mpi(2, *words, "--max-iterations", 1, cwd=tmp_path, small=True)
    assert "resuming from x.npy" in second.stderr
    # One step from zero leaves a residual of about a half.
    assert json.loads(second.stdout)["relative_residual"] < 0.02
    assert np.abs(np.load(tmp_path / "x.npy") - 1).max() < 0.1

    np.save(tmp_path / "x.npy", np.zeros(7))
    assert "has shape (7,)" in quern_mpi(2, *words, cwd=tmp_path, small=True).stderr
    assert np.load(tmp_path / "x.npy").shape == (7,)


def test_one_rank_on_a_small_board(tmp_path):
    if not (SIMULATOR and (BUILD / "lib/libquern_layer.so").exists()):
        pytest.skip("this needs Oclgrind and the loader layer")
    board = (*QUICKLY, ROOT / "scripts/emulate.sh", "videocore", "oclgrind")

    def mixed(*words):
        return run((1, *SIMULATOR, COMMAND, *words), (1, *board, COMMAND, *words), cwd=tmp_path)

    np.save(tmp_path / "a.npy", np.arange(100.0))
    formula = "[mean(4 / (1 + ((a + 0.5) / 100)**2)), dot(a, a), sum(arange(100) % 7)]"
    job = mixed("eval", formula, "a=a.npy", "-o", "out.npy", "--weights", "measured")
    done(job)
    assert job.stderr.count("is read as float32") == 1
    found = np.load(tmp_path / "out.npy")
    assert found.dtype == np.float32
    assert found.tolist() == [pytest.approx(np.pi, abs=1e-4), 328350, 295]
    done(mixed("solve", BAND, "--method", "cg", "-o", "x.npy", "--weights", "even"))
    assert np.abs(np.load(tmp_path / "x.npy") - 1).max() < 1e-3


def long(*values):
    reason = "this takes long; set QUERN_LONG_TESTS=1"
    return pytest.param(
        *values, marks=pytest.mark.skipif(not os.environ.get("QUERN_LONG_TESTS"), reason=reason)
    )


@pytest.mark.usefixtures("has_float64")
@pytest.mark.parametrize("ranks", [long(1), 2, long(3), long(4)])
def test_pi_from_a_billion_points(ranks):
    job = quern_mpi(ranks, "eval", "sum(4 / (1 + ((arange(10**9) + 0.5) * 1e-9)**2)) * 1e-9")
    assert float(done(job)) == pytest.approx(np.pi, abs=1e-12)


@pytest.mark.parametrize("ranks", [long(1), long(2), 3, long(4)])
def test_a_large_dot_is_exact_and_its_memory_is_shared(ranks):
    job = quern_mpi(ranks, "eval", "dot(a, a)", "a=arange(10**8, dtype=int32)", "--stats")
    n = 10**8 - 1
    assert int(done(job)) % 2**32 == n * (n + 1) * (2 * n + 1) // 6 % 2**32
    assert stats_of(job)["peak_device_bytes"] < 1.2 * 4 * 10**8 / ranks


@pytest.mark.usefixtures("has_float64")
@pytest.mark.parametrize(
    ("names", "method", "small"),
    [
        (["cusp_5pt_10x10"], "cg", True),
        (["ash219"], "lsqr", True),
        long(["gr_30_30"], "cg", False),
        long(["494_bus"], "cg", False),
        long(["well1033", "well1033_rhs1"], "lsqr", False),
    ],
)
def test_real_matrices_solve_as_on_one_device(names, method, small, tmp_path):
    files = [SHARED / "data" / "mtx" / f"{name}.mtx" for name in names]
    if not files[0].exists():
        pytest.skip("the sample data is not there; set QUERN_SHARED_DIR")

    def solve(ranks, program):
        words = ("solve", *files, "--method", method, "--json", "-o", f"{program.name}{ranks}.npy")
        job = run((ranks, *SIMULATOR * small, program, *words), cwd=tmp_path)
        return json.loads(done(job)), a @ np.load(tmp_path / words[-1])

    a = scipy.io.mmread(files[0])
    alone, expected = solve(1, BUILD / "bin" / "quern")
    for ranks in (1, 2, 3, 4):
        report, found = solve(ranks, COMMAND)
        assert report["reason"] == alone["reason"]
        assert report["iterations"] == pytest.approx(alone["iterations"], rel=0.05)
        assert np.linalg.norm(found - expected) < 1e-6 * np.linalg.norm(expected)
