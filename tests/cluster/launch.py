"""Starts programs on several ranks of this machine."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))

from binding import BUILD, ROOT, SHARED  # noqa: F401

MPIEXEC = os.environ.get("QUERN_MPIEXEC", "mpiexec")
COMMAND = BUILD / "bin" / "quern-mpi"
SETTINGS = dict(
    line.split("=")
    for line in (Path(__file__).parent / "mpi.env").read_text().splitlines()
    if not line.startswith("#")
)
# Oclgrind compiles ten times as fast as PoCL, and every rank compiles for itself.
QUICKLY = ["env", "QUERN_TUNE=group_size=4", "QUERN_CACHE_LIMIT=64", "OCLGRIND_NUM_THREADS=1"]
SIMULATOR = [*QUICKLY, "oclgrind"] if shutil.which("oclgrind") else []


def start(*groups, cwd=None, **environment):
    """Each group is a number of ranks, and then the words of their command."""
    words = [MPIEXEC]
    for ranks, *command in groups:
        words += [":"] * (len(words) > 1) + ["-n", ranks, *command]
    return subprocess.Popen(
        list(map(str, words)),
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env={**SETTINGS, **os.environ, **{k: str(v) for k, v in environment.items()}},
    )


def wait(job, seconds=400):
    try:
        output, errors = job.communicate(timeout=seconds)
    except subprocess.TimeoutExpired:
        job.terminate()
        raise AssertionError(f"the job hangs: {job.communicate()}") from None
    return subprocess.CompletedProcess(job.args, job.returncode, output, errors)


def run(*groups, **keywords):
    return wait(start(*groups, **keywords))


def quern_mpi(ranks, *words, small=False, **keywords):
    """`small` work runs on the simulator."""
    return run((ranks, *(SIMULATOR if small else []), COMMAND, *words), **keywords)
