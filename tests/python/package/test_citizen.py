"""Threads, signals, processes, memory and exit."""

import concurrent.futures
import multiprocessing
import os
import pickle
import subprocess
import sys
import textwrap
import threading

import numpy as np
import pytest
import quern
from checks import same

# Queues some seconds of work in launches of a few milliseconds each, without waiting.
BUSY = """
import signal, threading, time, quern
step = quern.jit(lambda u, v: quern.mean(quern.sin(u[:, None] * v), axis=1))
u, width, seconds = quern.linspace(0, 1, 1 << 20), 1, 0
while seconds < 0.005:  # until the device takes far longer over a step than the host does
    v = quern.asarray([1.0] * width)
    float(step(u, v)[0])
    start = time.perf_counter()
    float(step(u, v)[0])
    seconds, width = time.perf_counter() - start, 16 * width
for _ in range(int(1.5 / seconds) + 2):
    u = step(u, v)
"""


def run(*parts, **environment):
    source = "\n".join(map(textwrap.dedent, parts))
    return subprocess.run(
        [sys.executable, "-c", source],
        capture_output=True,
        text=True,
        timeout=200,
        env=os.environ | environment,
    )


def test_a_wait_lets_other_threads_run_and_can_be_interrupted():
    done = run(
        BUSY,
        """
        import os, sys
        sys.setswitchinterval(1000)  # so the thread runs only if the wait lets go of the GIL
        spare, go = [quern.ones(3)], threading.Event()
        def interrupt():
            go.wait()
            spare.clear()
            os.kill(os.getpid(), signal.SIGINT)
        threading.Thread(target=interrupt).start()
        before = quern.stats()
        go.set()
        try:
            quern.asnumpy(u)
        except KeyboardInterrupt:
            after = quern.stats()
            print(after.downloaded_bytes - before.downloaded_bytes)
            print(before.live_handles - after.live_handles)
        print(0 < float(u[-1]) < 1)
        """,
    )
    assert (done.stdout.split(), done.returncode) == (["0", "1", "True"], 0), done.stderr


def test_loops_of_short_waits_can_be_interrupted():
    done = run(
        """
        import signal, quern
        from quern.sparse.linalg import jacobi
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        A, b = quern.asarray([[1, 1e-9 - 1], [1e-9 - 1, 1]]), quern.ones(2)
        for work in (
            lambda steps: quern.minimize(quern.sum, b, method="adam", maxiter=steps),
            lambda steps: jacobi(A, b, maxiter=steps),
        ):
            work(300)
            signal.setitimer(signal.ITIMER_REAL, 0.3)
            try:
                work(10**12)
            except KeyboardInterrupt:
                print(b.get().sum())
        """
    )
    assert (done.stdout.split(), done.returncode) == (["2.0", "2.0"], 0), done.stderr


def test_loops_without_end_can_be_interrupted():
    """The device must be free soon afterwards, or this would take hours."""
    done = run(
        """
        import signal, quern
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        step = quern.jit(lambda x: quern.sin(x) + 1)
        tested = quern.jit(lambda x: (x + 1, quern.min(x) < 0))
        for loop in step.repeat, tested.until:
            for x in quern.ones(1 << 20, quern.float32), quern.ones(100, quern.float32):
                loop(100, x)
                signal.setitimer(signal.ITIMER_REAL, 0.2)
                try:
                    loop(10**12, x)
                except KeyboardInterrupt:
                    print(int(quern.sum(x[:3])))
        """
    )
    assert (done.stdout.split(), done.returncode) == (["3"] * 4, 0), done.stderr


def test_exit_with_live_arrays_and_queued_work():
    done = run(
        """
        import threading, quern
        a = quern.eval(quern.sin(quern.linspace(0, 1, 1 << 20)))
        cycle = [a, quern.jit(quern.sin), quern.ones(2, device=quern.Device.open())]
        cycle.append(cycle)
        hold = lambda array: threading.Event().wait()
        threading.Thread(target=hold, args=[a + 1], daemon=True).start()
        """
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_without_a_driver_the_first_use_says_what_to_install(tmp_path):
    done = run(
        "import quern; print(quern.devices()); quern.zeros(3)",
        OCL_ICD_VENDORS=str(tmp_path),
        OCL_ICD_FILENAMES="",
    )
    assert done.stdout == "()\n"
    assert "DeviceError" in done.stderr and "install" in done.stderr


def test_a_forked_child_gets_an_error_and_does_not_hang():
    done = run(
        """
        import os, quern
        a = quern.ones(3)
        if os.fork() == 0:
            try:
                a + 1
            except quern.DeviceError as error:
                print(error, flush=True)
            del a
            os._exit(0)
        os.wait()
        """
    )
    assert "fork" in done.stdout, done.stderr


def test_threads_share_arrays_and_free_each_others():
    shared, box, total = quern.asarray(np.arange(1000.0)), [None], quern.jit(quern.sum)
    before = quern.stats().live_handles

    def work(number):
        for step in range(100):
            box[0] = shared + number
            assert float(total(shared + step)) == 499500 + 1000 * step
            with pytest.raises(IndexError, match=str(1000 + number)):
                shared[1000 + number]

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))
    finally:
        sys.setswitchinterval(interval)
    box[0] = total = None
    assert quern.stats().live_handles <= before


def test_another_thread_waits_while_a_function_is_traced():
    results = []
    other = threading.Thread(target=lambda: results.append(float(quern.ones(3)[0])))

    def body(x):
        other.start()
        other.join(0.1)
        return x + 1

    same(quern.jit(body)(np.zeros(3)), np.ones(3))
    other.join()
    assert results == [1.0]


def test_pickling_and_spawned_processes():
    a = quern.asarray(np.arange(6.0).reshape(2, 3)).T
    same(pickle.loads(pickle.dumps(a)), np.asarray(a))
    matrix = pickle.loads(pickle.dumps(quern.csr_array(a)))
    assert quern.issparse(matrix) and matrix.device is a.device
    same(quern.todense(matrix), np.asarray(a))
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        same(pool.apply(quern.negative, [a]), -np.asarray(a))


def test_rebinding_in_a_loop_is_flat_in_memory_and_in_kernels():
    x, v = quern.asarray(np.ones(1000)), quern.asarray(np.zeros(1000))
    host_x, host_v, marks = np.ones(1000), np.zeros(1000), []
    for step in range(3000):
        v = 0.9 * v - 0.001 * x
        x = x + v
        host_v = 0.9 * host_v - 0.001 * host_x
        host_x = host_x + host_v
        if step in (999, 2999):
            marks.append(quern.stats())
            quern.reset_stats()
    assert marks[1].live_handles == marks[0].live_handles and marks[1].compiles == 0
    assert marks[1].peak_bytes - marks[1].live_bytes < 10 * x.nbytes
    same(x, host_x)


def test_losses_that_are_kept_unread_do_not_keep_their_weights():
    w, losses = quern.ones(100_000), []
    quern.reset_stats()
    before = quern.stats().live_bytes
    for _ in range(600):
        w = 0.99 * w + 0.02
        losses.append(quern.mean(w * w))
    assert quern.stats().peak_bytes - before < 15 * w.nbytes
    same(quern.stack(losses[::100]), (2 - 0.99 ** np.arange(1, 601, 100)) ** 2)


@pytest.mark.parametrize("source", ["jit", "file", "device"])
def test_unread_sums_do_not_keep_arrays_that_no_evaluation_made(source, tmp_path):
    host, sums = np.ones(100_000), []
    np.save(tmp_path / "ones.npy", host)
    with quern.Device.open() as device:
        u, far = quern.asarray(host), quern.asarray(host, device=quern.Device.open())
        following = {
            "jit": quern.jit(abs),
            "file": lambda _: quern.load(tmp_path / "ones.npy"),
            "device": lambda _: far.to_device(device),
        }[source]
        for _ in range(60):
            u = following(u)
            sums.append(u.sum())
        assert quern.stats().peak_bytes < 20 * host.nbytes
        assert sums[7] == host.size


def test_a_loop_that_keeps_an_element_of_each_state_needs_few_kernels():
    host = np.arange(65536.0)
    u, probes = quern.asarray(host), []
    quern.reset_stats()
    for _ in range(100):
        u, host = (u + quern.roll(u, 1)) / 2, (host + np.roll(host, 1)) / 2
        probes.append((u[3], host[3]))
    assert quern.stats().compiles <= 4
    same(*probes[50])


def test_calls_leak_no_references():
    a, f = quern.ones(3), quern.jit(lambda x, w: {"y": x * w})
    number = float("1.5")
    watched = [a, number, a.device, a.dtype]

    def calls():
        f(a, number)
        quern.stack([a, a * number])[[0], ..., None]
        quern.grad(lambda x: x.sum())(a)
        a[0] = number
        with pytest.raises(TypeError):
            quern.sum(a, object())

    calls()
    counts, handles = list(map(sys.getrefcount, watched)), quern.stats().live_handles
    for _ in range(20):
        calls()
    assert all(now <= then for now, then in zip(map(sys.getrefcount, watched), counts))
    assert quern.stats().live_handles <= handles
