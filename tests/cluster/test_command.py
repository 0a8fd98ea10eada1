"""The quern-mpi command."""

import json
import os
import re
import shutil
import signal
import socket
import time

import numpy as np
import pytest
import scipy.io
from launch import BUILD, COMMAND, QUICKLY, ROOT, SHARED, SIMULATOR, quern_mpi, run, start, wait

# isort: split
from binding import Context
from emulation import emulator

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


def test_several_results_are_printed_or_saved(tmp_path):
    words = ("eval", "(a * 2, sum(a), arange(3))", "a=arange(4, dtype=int32)")
    assert done(quern_mpi(2, *words, small=True)) == "[0 2 4 6]\n6\n[0 1 2]\n"
    done(quern_mpi(2, *words, "-o", tmp_path / "r.npz", small=True))
    with np.load(tmp_path / "r.npz") as saved:
        assert [each.tolist() for each in saved.values()] == [[0, 2, 4, 6], 6, [0, 1, 2]]


def test_a_member_of_an_archive_is_no_npy_file(tmp_path):
    np.savez(tmp_path / "set.npz", a=np.arange(3, dtype="int32"))
    assert (
        done(quern_mpi(2, "eval", "a", "a=set.npz:a.npy", cwd=tmp_path, small=True)) == "[0 1 2]\n"
    )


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


def test_a_solve_resumes_from_a_checkpoint_of_release_0_1(tmp_path):
    shutil.copy(ROOT / "tests/stored/0.1/checkpoint.npy", tmp_path / "x.npy")
    words = ("solve", BAND.replace("2.1", "2.5"), "--method", "cg", "--checkpoint", "x.npy")
    job = quern_mpi(2, *words, "--max-iterations", 1, "--json", cwd=tmp_path, small=True)
    assert "resuming from x.npy" in job.stderr
    # The file was left at a residual of 0.0045, and one step from zero gives over 0.1.
    assert json.loads(job.stdout)["relative_residual"] < 0.005


def on_a_board(small):
    """The words that put a program under the profile of a board with 76 MB and no 64-bit types."""
    return (*QUICKLY * small, *emulator("videocore", "oclgrind" if small else "pocl"))


def with_a_board(*words, small=False, **keywords):
    """Runs two ranks, of which the second is on that board."""
    first = (1, *SIMULATOR * small, COMMAND, *words)
    return run(first, (1, *on_a_board(small), COMMAND, *words), **keywords)


def test_one_rank_on_a_small_board(tmp_path):
    np.save(tmp_path / "a.npy", np.arange(100.0))
    formula = "[mean(4 / (1 + ((a + 0.5) / 100)**2)), dot(a, a), sum(arange(100) % 7)]"
    words = ("eval", formula, "a=a.npy", "-o", "out.npy", "--weights", "measured")
    job = with_a_board(*words, small=True, cwd=tmp_path)
    done(job)
    assert job.stderr.count("is read as float32") == 1
    found = np.load(tmp_path / "out.npy")
    assert found.dtype == np.float32
    assert found.tolist() == [pytest.approx(np.pi, abs=1e-4), 328350, 295]


def long(*values):
    reason = "this takes long; set QUERN_LONG_TESTS=1"
    return pytest.param(
        *values, marks=pytest.mark.skipif(not os.environ.get("QUERN_LONG_TESTS"), reason=reason)
    )


PI = ("eval", "sum(4 / (1 + ((arange(10**9) + 0.5) * 1e-9)**2)) * 1e-9")
DOT = ("eval", "dot(a, a)", "a=arange(10**8, dtype=int32)")
SUM_OF_SQUARES = (10**8 - 1) * 10**8 * (2 * 10**8 - 1) // 6


@pytest.mark.usefixtures("has_float64")
@pytest.mark.parametrize("ranks", [long(1), 2, long(3), long(4)])
def test_pi_from_a_billion_points(ranks):
    assert float(done(quern_mpi(ranks, *PI))) == pytest.approx(np.pi, abs=1e-12)


def test_pi_with_a_board():
    job = with_a_board(*PI, "--weights", "9,1")
    assert float(done(job)) == pytest.approx(np.pi, abs=1e-5)


@pytest.mark.parametrize("ranks", [long(1), long(2), 3, long(4)])
def test_a_large_dot_is_exact_and_its_memory_is_shared(ranks):
    job = quern_mpi(ranks, *DOT, "--stats")
    assert int(done(job)) % 2**32 == SUM_OF_SQUARES % 2**32
    assert stats_of(job)["peak_device_bytes"] < 1.2 * 4 * 10**8 / ranks


def test_a_large_dot_needs_a_share_that_the_board_can_hold():
    assert int(done(with_a_board(*DOT, "--weights", "9,1"))) % 2**32 == SUM_OF_SQUARES % 2**32
    job = with_a_board(*DOT, "--weights", "even")
    assert job.returncode == 1
    assert re.search("rank 1 on .*VideoCore IV", job.stderr)


@pytest.mark.parametrize("board", [False, True])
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
def test_real_matrices_solve_as_on_one_device(names, method, small, board, tmp_path, request):
    files = [SHARED / "data" / "mtx" / f"{name}.mtx" for name in names]
    if not files[0].exists():
        pytest.skip("the sample data is not there; set QUERN_SHARED_DIR")
    if not board:
        request.getfixturevalue("has_float64")
    words = ("solve", *files, "--method", method, "--json", "-o", "x.npy")
    words += ("--tol", 2e-4) * board  # about what float32 can reach on well1033
    a = scipy.io.mmread(files[0])

    def outcome(job):
        report, product = json.loads(done(job)), a @ np.load(tmp_path / "x.npy")
        (tmp_path / "x.npy").unlink()
        return report, product

    device = on_a_board(small) if board else SIMULATOR * small
    alone, expected = outcome(run((1, *device, BUILD / "bin" / "quern", *words), cwd=tmp_path))
    for ranks in [2] if board else [1, 2, 3, 4]:
        report, found = outcome(
            with_a_board(*words, "--weights", "even", small=small, cwd=tmp_path)
            if board
            else quern_mpi(ranks, *words, small=small, cwd=tmp_path)
        )
        slack, tolerance = (0.2, 1e-3) if board else (0.05, 1e-6)
        assert report["reason"] == alone["reason"]
        assert report["iterations"] == pytest.approx(alone["iterations"], rel=slack)
        assert np.linalg.norm(found - expected) < tolerance * np.linalg.norm(expected)
