import os
import resource
import sys
import tempfile

import numpy as np
import psutil
import pytest

from ocrserve.errors import InputError, OcrServeError
from ocrserve.processes.channel import FaultError, HungUpError, OvertimeError
from ocrserve.processes.child import Child
from ocrserve.processes.parent import ask
from ocrserve.processes.shared import descriptor_of, shared
from tests.support import faults

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has memory that is in no file system")


@pytest.fixture
def child():
    started = Child("os")
    yield started
    started.stop()


def test_results_errors_and_questions_cross_and_the_process_is_kept(child):
    pid = child.call(os.getpid)
    assert child.call(np.negative, np.arange(1 << 20)).sum() == -np.arange(1 << 20).sum()
    assert child.call(ask, "six", answer=len) == 3
    with pytest.raises(InputError, match="its own"):
        child.call(exec, "from ocrserve.errors import InputError; raise InputError('its own')")
    with pytest.raises(FaultError, match="ValueError: invalid literal"):
        child.call(int, "one")
    assert child.call(os.getpid) == pid != os.getpid()


def test_a_crash_gives_its_status_and_every_later_call_fails(child):
    for _ in range(2):
        with pytest.raises(HungUpError, match="exit status -11"):
            child.call(faults.crash, None)


def test_a_call_that_is_given_up_ends_the_process(child):
    with pytest.raises(ZeroDivisionError):
        child.call(ask, 0, answer=lambda number: 1 / number)
    assert not child.alive


def test_a_hung_call_ends_the_process(child):
    with pytest.raises(OvertimeError):
        child.call(faults.hang, None, seconds=0.2)
    assert not child.alive


def test_after_a_single_call_the_exit_handlers_run(child, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    child.call_once(exec, f"import atexit, os; atexit.register(os.rmdir, {str(scratch)!r})")
    assert (scratch.exists(), child.stop()) == (False, 0)


def test_modules_come_from_the_parents_path_and_never_from_the_working_folder(tmp_path, monkeypatch):
    (tmp_path / "numpy.py").write_text("raise SystemExit(9)")
    (added := tmp_path / "added").mkdir()
    (added / "plugin.py").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", ["", *sys.path, str(added)])
    assert Child("plugin", {"TMPDIR": str(added)}).call_once(tempfile.gettempdir) == str(added)


@pytest.mark.parametrize("length", [10, 1 << 14, 1 << 20], ids=["in the pickle", "on the board", "too large for it"])
def test_arrays_outlast_the_later_messages_on_a_board(length):
    child, sent, lent = Child("os", board_bytes=1 << 20), np.arange(length + 1), []

    def answer(question):
        lent.append(np.shares_memory(question[0], np.frombuffer(child._board or b"", np.uint8)))
        return [array * 2 for array in question]

    try:
        first = child.call(ask, [sent, sent.astype(np.uint16)], answer=answer)
        child.call(np.negative, sent)
    finally:
        child.stop()
    assert [array.tolist() for array in first] == [(sent * 2).tolist(), (sent.astype(np.uint16) * 2).tolist()]
    assert (first[0].flags.writeable, lent) == (True, [length == 1 << 14 and sys.platform == "linux"])


@on_linux
def test_a_shared_array_passes_through_a_process_as_the_same_memory_and_leaves_no_file_open(child):
    sent, files = np.arange(1 << 16).reshape(256, 256), psutil.Process().num_fds()
    first = child.call(shared, sent)
    # Parts of it, and a second one, are copied.
    again, half, second = child.call(tuple, [first, first[128:], shared(-sent)])
    assert os.path.sameopenfile(descriptor_of(first.data), descriptor_of(again.data))
    assert [array.tolist() for array in (again, half, second)] == [sent.tolist(), sent[128:].tolist(), (-sent).tolist()]
    assert not again.flags.writeable
    del first, again
    assert psutil.Process().num_fds() == files


@on_linux
def test_a_system_that_gives_no_shared_memory_says_so(child):
    child.call(resource.setrlimit, resource.RLIMIT_FSIZE, (1000, 1000))
    with pytest.raises(OcrServeError, match=r"no shared memory.*ulimit"):
        child.call(shared, np.arange(1 << 16))


@on_linux
@pytest.mark.parametrize("spare", [0, 1])
def test_a_shared_array_that_finds_no_free_descriptor_says_so(child, spare):
    limits, free = resource.getrlimit(resource.RLIMIT_NOFILE), os.dup(0)
    os.close(free)
    resource.setrlimit(resource.RLIMIT_NOFILE, (free + spare, limits[1]))
    try:
        with pytest.raises(OcrServeError, match=r"no shared memory.*many open files"):
            child.call(shared, np.arange(1 << 16))
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
