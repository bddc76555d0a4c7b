import faulthandler
import multiprocessing
import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import hsaco


@pytest.fixture(autouse=True)
def _no_hang():
    """A deadlock under the GIL would stop any watchdog that is written in Python."""
    faulthandler.dump_traceback_later(300, exit=True, file=sys.__stderr__)
    yield
    faulthandler.cancel_dump_traceback_later()


def test_threads_that_share_a_file_get_what_one_gets(library):
    objects = hsaco.open(library).objects

    def read(code):
        return code.data, code.disassemble(), [kernel.instructions() for kernel in code.kernels]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(read, objects * 25)) == [read(code) for code in hsaco.open(library).objects] * 25


def test_threads_build_their_own_kernels(scale):
    def build(factor):
        code = hsaco.link(hsaco.assemble(scale, defines={"FACTOR": factor}))
        return hsaco.open(code).objects[0].kernels[0].instructions()[3].text

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(build, range(64))) == [f"v_cvt_f32_i32_e32 v2, {factor}" for factor in range(64)]


@pytest.mark.parametrize("job", ["open", "check", "diff", "prune", "assemble", "link", "kernels", "instructions"])
def test_another_thread_runs_meanwhile(job, library, scale):
    """With so long a switch interval, the other thread gets a turn only when this one gives up the GIL."""
    from _hsaco import native

    everything = native.Selection([], [], [])
    code, relocatable = native.search(library, everything)[0], hsaco.assemble(scale)
    kernel = hsaco.open(library).objects[0].kernels[0].name
    # The native calls themselves, since `os.stat` before one would release the GIL as well.
    work = {
        "open": lambda: native.search(library, everything),
        "check": lambda: native.check(library, ["gfx942"], None),
        "diff": lambda: native.diff(library, library, everything, None, False, False),
        "prune": lambda: native.prune("lib.so", ["gfx942"], (None, False), False, False),
        "assemble": lambda: hsaco.assemble(scale),
        "link": lambda: hsaco.link(relocatable),
        "kernels": lambda: code.kernels(0),
        "instructions": lambda: code.instructions(0, kernel),
    }[job]
    interval, go, ran = sys.getswitchinterval(), threading.Event(), []
    other = threading.Thread(target=lambda: ran.append(go.wait()))
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        assert any(work() and ran for _ in range(100_000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.skipif(os.name != "posix", reason="it needs a named pipe")
def test_an_interrupt_stops_the_work_and_leaves_no_output(folder, library):
    """The input is a pipe, which is fed only after the handler has raised. Work that went on would write its output."""
    os.mkfifo("pipe")
    raised, before = threading.Event(), set(folder.iterdir())

    def interrupt(*_):
        raised.set()
        raise KeyboardInterrupt

    def feed():
        with open("pipe", "wb") as pipe:
            os.kill(os.getpid(), signal.SIGINT)
            raised.wait()
            time.sleep(0.2)
            pipe.write(library)

    previous, feeder = signal.signal(signal.SIGINT, interrupt), threading.Thread(target=feed)
    try:
        feeder.start()
        with pytest.raises(KeyboardInterrupt):
            hsaco.prune("pipe", "gfx942", "small.so")
    finally:
        feeder.join()
        signal.signal(signal.SIGINT, previous)
    assert set(folder.iterdir()) == before
    assert hsaco.prune("lib.so", "gfx942", "small.so").new_size == Path("small.so").stat().st_size


def count_objects(path):
    return len(hsaco.open(path).objects)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_the_child_of_a_fork_has_threads_of_its_own(folder, library):
    Path("second.so").write_bytes(library)
    assert count_objects(folder) == 13
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(count_objects, [folder]).get(120) == 13
