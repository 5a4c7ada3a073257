import io
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pikepdf
import psutil
import pytest

from ocrserve.document.options import ReadOptions
from ocrserve.errors import InputError
from ocrserve.inputs import isolation, workers
from ocrserve.inputs.decode import open_pages
from ocrserve.inputs.isolation import decoders, run_isolated
from ocrserve.limits import Limits
from tests.support import faults
from tests.support.commands import eventually
from tests.support.decoding import PAGE, decode, shows
from tests.support.pictures import encoded, endless_pdf, pdf

IMPATIENT = Limits(max_decode_seconds=1)


def run(function, *arguments, content=b"content", limits=None, pages=1):
    return run_isolated(function, io.BytesIO(content), *arguments, limits=limits or Limits(), pages=pages)


def decoder_processes():
    found = []
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            found += [child] if "ocrserve.inputs.worker" in child.cmdline() else []
    return found


def has_ended(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


def test_a_function_reads_any_part_of_the_file_in_another_process_that_is_kept():
    content = np.random.default_rng(0).bytes(5_000_000)
    assert run(faults.read_at, 0, -1, content=content) == content
    assert run(faults.read_at, 65_000, 1000, content=content) == content[65_000:66_000]
    assert run(faults.process_id) == run(faults.process_id) != os.getpid()


def test_a_crash_fails_only_its_file():
    with open_pages(io.BytesIO(pdf(PAGE, PAGE)), ReadOptions(), Limits()) as pages:
        assert shows(pages[0].decode(), PAGE)
        with pytest.raises(InputError, match=r"decoder crashed \(Segmentation fault"):
            run(faults.crash)
        assert shows(pages[1].decode(), PAGE)


def test_a_file_is_not_blamed_for_what_an_earlier_one_did_to_the_process():
    run(faults.damage_process)
    assert run(faults.crash_if_damaged) == "whole"


def test_a_hung_process_is_killed(tmp_path):
    with pytest.raises(InputError, match=r"more than 1 s.*--max-decode-seconds"):
        run(faults.hang, tmp_path / "pid", limits=IMPATIENT)
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))


def test_each_page_adds_to_the_time_allowed():
    assert run(faults.sleep, 1.3, limits=IMPATIENT, pages=60) == 1.3


def test_a_pdf_that_hangs_on_every_page_fails_alone():
    limits = Limits(max_decode_seconds=2)
    with open_pages(io.BytesIO(endless_pdf(12)), ReadOptions(), limits) as pages, ThreadPoolExecutor(12) as threads:
        hung = [threads.submit(page.decode) for page in pages]
        assert shows(decode(encoded(PAGE))[1], PAGE)
        assert all("--max-decode-seconds" in str(page.exception()) for page in hung)


def test_long_jobs_keep_no_image_from_a_decoder(tmp_path):
    begun = [tmp_path / str(number) for number in range(isolation._POOL.size)]
    with ThreadPoolExecutor(len(begun) + 1) as threads:
        try:
            for mark in begun:
                threads.submit(run, faults.work_until_removed, mark, pages=isolation.SHORT_PAGES + 1)
            eventually(lambda: all(mark.exists() for mark in begun))
            assert shows(threads.submit(decode, encoded(PAGE)).result(60)[1], PAGE)
        finally:
            for mark in begun:
                mark.unlink(missing_ok=True)


def test_a_second_process_is_started_only_if_the_first_keeps_a_job_waiting(monkeypatch):
    pool = workers.Pool(2)

    def borrow(seconds):
        with pool.lend(object(), fresh=False, long=False) as worker:
            time.sleep(seconds)
            return worker

    with pool.held(), ThreadPoolExecutor(2) as threads:
        monkeypatch.setattr(workers, "PATIENCE_SECONDS", 60)
        assert len(set(threads.map(borrow, [0.05] * 4))) == 1
        monkeypatch.setattr(workers, "PATIENCE_SECONDS", 0.05)
        with pool.lend(object(), fresh=False, long=False) as busy:
            assert threads.submit(borrow, 0).result(60) is not busy


def test_a_process_that_takes_too_much_memory_is_killed(monkeypatch):
    monkeypatch.setattr(isolation, "BASE_BYTES", 150 << 20)
    with pytest.raises(InputError, match="more than 150 MiB of memory"):
        run(faults.hoard, limits=Limits(max_image_pixels=1, max_pdf_pixels=1))


def test_the_death_of_an_idle_process_is_harmless_even_within_a_file():
    with open_pages(io.BytesIO(pdf(PAGE, PAGE)), ReadOptions(), Limits()) as pages:
        pages[0].decode()
        for child in decoder_processes():
            child.kill()
        assert shows(pages[1].decode(), PAGE)


def test_signals_that_stop_a_server_leave_its_decoders_running():
    pid = run(faults.process_id)
    assert os.getpgid(pid) != os.getpgid(0)
    for number in (signal.SIGINT, signal.SIGTERM):
        os.kill(pid, number)
    assert run(faults.process_id) == pid


def test_an_open_pdf_is_not_read_again_for_each_page():
    class Counting(io.BytesIO):
        reads = 0

        def read(self, size=-1):
            self.reads += 1
            return super().read(size)

    with pikepdf.open(io.BytesIO(pdf(PAGE))) as document:
        document.attachments["filler"] = np.random.default_rng(0).bytes(300_000)
        document.save(file := Counting())
    file.seek(0)
    with open_pages(file, ReadOptions(), Limits()) as (only,):
        only.decode()
        before = file.reads
        only.decode()
        assert file.reads == before


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a hung decoder must let go of the interpreter")
def test_a_hung_process_does_not_outlive_a_parent_that_is_killed(tmp_path):
    program = (
        "import io, sys; from ocrserve.inputs.isolation import run_isolated; from ocrserve.limits import Limits;"
        "from tests.support.faults import hang; run_isolated(hang, io.BytesIO(), sys.argv[1], limits=Limits())"
    )
    pid_file, environment = tmp_path / "pid", os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    with subprocess.Popen([sys.executable, "-c", program, pid_file], env=environment) as parent:
        try:
            eventually(lambda: pid_file.exists() and pid_file.read_text())
        finally:
            parent.kill()
    eventually(lambda: has_ended(int(pid_file.read_text())))


def test_the_last_holder_ends_and_reaps_the_processes_and_a_later_use_starts_new_ones():
    with decoders():
        with decoders():
            pid = run(faults.process_id)
        assert run(faults.process_id) == pid
    assert not psutil.pid_exists(pid)
    assert not decoder_processes()
    assert run(faults.process_id) != pid


def test_a_job_in_flight_when_the_last_holder_leaves_is_done_by_a_new_process():
    asked, left = threading.Event(), threading.Event()

    class Slow(io.BytesIO):
        def read(self, size=-1):
            if self.tell():
                asked.set()
                left.wait(60)
            return super().read(size)

    with ThreadPoolExecutor(1) as thread:
        with decoders():
            job = thread.submit(run_isolated, faults.read_at, Slow(b"x" * 100_000), 99_998, 2, limits=Limits())
            assert asked.wait(60)
        remaining = decoder_processes()
        left.set()
    assert (remaining, job.result()) == ([], b"xx")


def test_holders_come_and_go_on_many_threads():
    def read(offset):
        with decoders():
            return run(faults.read_at, offset, 1)

    with ThreadPoolExecutor(3) as threads:
        assert b"".join(threads.map(read, range(7))) == b"content"
    assert not decoder_processes()


UNGUARDED_SCRIPT = """
import io, os, pathlib, socket, sys
import psutil
sys.path.append(pathlib.Path(sys.argv[1]))
sys.path.append(sys.argv[1])
from ocrserve.inputs.isolation import decoders, run_isolated
from ocrserve.limits import Limits
from tests.support.faults import process_id

sys.stdout = sys.stderr = io.StringIO()
socket.setdefaulttimeout(5)
with decoders():
    pid = run_isolated(process_id, io.BytesIO(), limits=Limits())
    if not os.fork():
        os._exit(run_isolated(process_id, io.BytesIO(), limits=Limits()) == pid)
    shared = os.wait()[1]
    kept = run_isolated(process_id, io.BytesIO(), limits=Limits()) == pid
print(shared, kept, psutil.Process().children(), file=sys.__stdout__)
"""


def test_a_script_needs_no_guard_and_no_real_streams_and_may_fork(tmp_path):
    (script := tmp_path / "script.py").write_text(UNGUARDED_SCRIPT)
    assert subprocess.check_output([sys.executable, script, Path(__file__).parents[2]], text=True) == "0 True []\n"
