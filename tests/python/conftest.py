import os
from pathlib import Path

import pytest
from binding import SHARED, Context

# Kernels of a GPU's shape, whatever the device.
STRIDED = "chunks=0,vector_bytes=16,group_size=64"


@pytest.fixture(scope="session")
def q():
    context = Context()
    yield context
    context.close()


@pytest.fixture(scope="session")
def strided():
    context = Context(STRIDED)
    yield context
    context.close()


@pytest.fixture(
    scope="session", params=["chunks=1,vector_bytes=64", "chunks=0,vector_bytes=16,group_size=12"]
)
def shaped(request):
    """A context with a CPU's kernels, and one with a small GPU's, whatever the device."""
    context = Context(request.param)
    yield context
    context.close()


@pytest.fixture(scope="module")
def twins(q):
    """The context with the device's fast paths, and one without."""
    # This imports SciPy, which must wait until package/dispatching.py has set its switch.
    from algorithms import has_fast_paths

    if not has_fast_paths(q):
        pytest.skip("the device has no fast paths")
    portable = Context("fast_paths=0")
    yield q, portable
    portable.close()


@pytest.fixture
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip("the sample data is not there; set QUERN_SHARED_DIR")
    return SHARED


@pytest.fixture(autouse=True)
def oclgrind_reports():
    """Fails a test during which Oclgrind reported anything."""
    log = Path(os.environ.get("OCLGRIND_LOG", os.devnull))
    if log.is_fifo():  # scripts/emulate.sh reads the reports itself
        log = Path(os.devnull)
    log.write_text("")
    yield
    assert not log.read_text(errors="replace").strip("\0")


def pytest_sessionfinish(session, exitstatus):
    """pytest fails if a whole module skips itself, where CTest is to report a skip."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED and reporter.stats.get("skipped"):
        session.exitstatus = 77
