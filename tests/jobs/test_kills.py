"""Servers that end in the middle of a job: every page comes once, and no job is lost."""

import re
import signal

import httpx
import pikepdf

from tests.support.commands import Server, eventually
from tests.support.jobs import book, pausing_after, reached, submit, without_times
from tests.support.pictures import changed_pdf

BOOK = book(9)
LOCKED = changed_pdf(book(2), encryption=pikepdf.Encryption(user="sesame", owner="sesame"))
QUICK = "--job-lease-seconds=2", "--threads=1"


def kill(server):
    server.exit_status = -signal.SIGKILL
    server.process.kill()
    server.process.wait()


def first_pages_read(server, id):
    return [int(done) for done in re.findall(rf"job={id} .*pages_done=(\d+)", server.log)]


def assert_whole(server, id, content, **fields):
    reached(server, id, state="done")
    read = httpx.post(f"{server.app}/read", files={"file": ("book.pdf", content)}, data=fields, timeout=60)
    assert without_times(httpx.get(f"{server.app}/jobs/{id}/result").content) == without_times(read.content)


def test_jobs_in_the_default_store_outlive_sigterm_and_sigkill(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    with Server(tiny, *QUICK, program=pausing_after(3)) as first:
        long, waiting = submit(first, BOOK), submit(first, BOOK, pages="2-3")
        locked, needless = (submit(first, file, password="sesame") for file in (LOCKED, book(1)))
        reached(first, long, state="running", pages_done=3, page_count=9)
    with Server(tiny, *QUICK, program=pausing_after(6)) as second:
        reached(second, long, state="running", pages_done=6)
        assert first_pages_read(second, long) == [3]
        accepted_last = submit(second, book(1))
        kill(second)
    with Server(tiny, *QUICK) as third:
        assert_whole(third, long, BOOK)
        assert first_pages_read(third, long) == [6]
        assert_whole(third, waiting, BOOK, pages="2-3")
        for id in (needless, accepted_last):
            assert_whole(third, id, book(1))
        assert "OCRSERVE_JOBS_KEY" in reached(third, locked, state="failed")["error"]
    (store,) = (folder := tmp_path / "ocrserve" / "jobs").iterdir()
    assert (folder.stat().st_mode & 0o777, store.stat().st_mode & 0o777) == (0o700, 0o600)
    assert b"sesame" not in store.read_bytes()


def test_a_server_on_postgresql_takes_over_from_a_killed_one(tiny, new_database, monkeypatch):
    monkeypatch.setenv("OCRSERVE_JOBS", new_database())
    monkeypatch.setenv("OCRSERVE_JOBS_KEY", "k" * 32)
    with Server(tiny, *QUICK, program=pausing_after(4)) as doomed:
        long, locked = submit(doomed, BOOK), submit(doomed, LOCKED, password="sesame")
        reached(doomed, long, pages_done=4)
        with Server(tiny, *QUICK) as heir:
            # They share the queue, and each answers for the other's jobs.
            assert_whole(heir, locked, LOCKED, password="sesame")
            assert_whole(doomed, locked, LOCKED, password="sesame")
            reached(heir, long, state="running", pages_done=4)
            assert first_pages_read(heir, long) == []
            eventually(lambda: heir.metric("ocrserve_jobs_unfinished") == 1)
            kill(doomed)
            assert_whole(heir, long, BOOK)
            assert first_pages_read(heir, long) == [4]
