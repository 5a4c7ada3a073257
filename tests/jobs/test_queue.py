"""The queue's rules, on both stores. Servers are objects in this process, and the store's times are moved by hand."""

import shutil
from contextlib import ExitStack, closing
from dataclasses import dataclass

import pikepdf
import pytest
import sqlalchemy as sql
import yaml

from ocrserve.dataplane.plane import DataPlane
from ocrserve.dataplane.scheduler import Scheduler
from ocrserve.document.options import ReadOptions
from ocrserve.errors import CancelledError, ConflictError, StoreError, TooLargeError, UnavailableError
from ocrserve.jobs import reading
from ocrserve.jobs.database import CHUNKS, JOBS, PAGES, VERSION, Database
from ocrserve.jobs.keeper import Keeper
from ocrserve.jobs.passwords import Passwords
from ocrserve.jobs.places import place_of
from ocrserve.jobs.settings import JobSettings
from ocrserve.jobs.store import Store
from ocrserve.jobs.worker import Worker
from ocrserve.limits import Limits
from ocrserve.repository.loading.loader import Loader
from tests.support.commands import eventually, ocrserve
from tests.support.in_process import reusing_networks
from tests.support.jobs import book
from tests.support.pictures import changed_pdf

BOOK = book(3)
LOCKED = changed_pdf(book(1), encryption=pikepdf.Encryption(user="sesame", owner="sesame"))
SYS = ["sys"]


def loaded(root, engine):
    with reusing_networks():
        return Loader(root, engine, None).snapshot()


@pytest.fixture(scope="module")
def snapshot(tiny, cpu):
    return loaded(tiny, cpu)


@pytest.fixture(params=["sqlite", "postgresql"])
def place(request, tmp_path):
    url = f"sqlite:///{tmp_path}/store" if request.param == "sqlite" else request.getfixturevalue("new_database")()
    return place_of(url, tmp_path)


sqlite_only = pytest.mark.parametrize("place", ["sqlite"], indirect=True)


@pytest.fixture
def execute(place):
    def run(statement):
        with database.writing() as connection:
            result = connection.execute(statement)
            return result.all() if result.returns_rows else None

    with closing(Database(place)) as database:
        yield run


@dataclass
class Node:
    keeper: Keeper
    plane: DataPlane
    worker: Worker

    @property
    def store(self):
        return self.keeper.store

    def submit(self, content=BOOK, name="book.pdf", pinned=False, **options):
        snapshot, how = self.plane.snapshot, {"pinned": pinned, "format": "json", "owner": None}
        return self.keeper.submit((name, content), ReadOptions(**options), snapshot, snapshot.model("sys"), **how)

    def work_until_it_ends(self, job):
        with self.worker.running():
            return eventually(lambda: (now := self.store.job(job.id)).expires and now)


@pytest.fixture
def node(place, snapshot, cpu):
    def start(snapshot=snapshot, key=None, **settings):
        settings = JobSettings(**{"job_lease_seconds": 1000} | settings)
        keeper = stack.enter_context(closing(Keeper(place, settings, Passwords(key), Limits(), cpu.device)))
        plane = DataPlane(scheduler := stack.enter_context(closing(Scheduler(cpu, Limits()))))
        plane.publish(snapshot)
        return Node(keeper, plane, Worker(keeper, plane, scheduler))

    with ExitStack() as stack:
        yield start


@pytest.fixture
def fall_silent(execute):
    return lambda: execute(JOBS.update().values(held_until=0))


def marked_page(number):
    return b'{"page": %d, "width": 7, "height": 7, "lines": []}' % number


def test_a_server_that_comes_back_from_the_dead_changes_nothing(node, fall_silent):
    old, new = node(), node()
    job = old.submit(name="a\0b\udce9.pdf")
    assert old.store.claim(SYS).source == "a\0b\udce9.pdf"
    assert new.store.claim(SYS) is None
    fall_silent()
    assert new.store.claim(SYS).id == job.id
    assert old.store.renew() == set()
    with pytest.raises(CancelledError):
        old.store.add_page(job, 0, marked_page(1), job.head)
    with pytest.raises(CancelledError):
        old.store.end(job, "Too late.")
    old.store.release()
    assert ((now := new.store.job(job.id)).state, now.pages_done) == ("running", 0)


def test_a_job_that_keeps_killing_servers_fails_and_the_next_is_read(node, fall_silent, execute):
    poison, innocent = node().submit(), node().submit(book(1))
    for _ in range(3):
        assert node().store.claim(SYS).id == poison.id
        fall_silent()
    assert (last := node()).work_until_it_ends(innocent).state == "done"
    assert "keeps killing the server, which died 3 times" in last.store.job(poison.id).error
    assert execute(sql.select(CHUNKS.c.job)) == [(innocent.id,)]
    assert sum(tally.pages for tally in last.plane.statistics.tallies([]).values()) == 1


@sqlite_only
def test_stops_and_deaths_with_progress_between_them_are_no_fault_of_the_job(node, fall_silent):
    job = node().submit()
    for index in range(3):
        (stopped := node().store).claim(SYS)
        stopped.release()
        (killed := node().store).claim(SYS)
        killed.add_page(job, index, marked_page(index + 1), job.head)
        fall_silent()
    done = (last := node()).work_until_it_ends(job)
    assert [page.width for page in last.keeper.document(done).pages] == [7, 7, 7]


@sqlite_only
@pytest.mark.parametrize("change", ["none", "another version", "the same number with other content"])
def test_it_starts_again_only_if_its_versions_are_gone(node, tiny, cpu, tmp_path, change):
    root = shutil.copytree(tiny, tmp_path / "models")
    if change == "another version":
        shutil.copytree(root / "rec" / "1", root / "rec" / "2")
    elif change != "none":
        manifest = root / "sys" / "1" / "model.yaml"
        manifest.write_text(yaml.safe_dump(yaml.safe_load(manifest.read_text()) | {"min_score": 0.1}))
    first, second = node(), node(loaded(root, cpu))
    job = first.submit()
    first.store.claim(SYS)
    first.store.add_page(job, 0, marked_page(1), job.head)
    first.store.release()
    document = second.keeper.document(second.work_until_it_ends(job))
    assert [page.width for page in document.pages] == [7 if change == "none" else 320, 328, 336]
    assert document.model_digests == second.plane.snapshot.model("sys").digests_used


@sqlite_only
def test_a_swap_in_the_middle_does_not_reach_it_and_a_named_version_is_never_replaced(
    node, tiny, cpu, tmp_path, monkeypatch
):
    root, server, add_page = shutil.copytree(tiny, tmp_path / "models"), node(), Store.add_page
    shutil.copytree(root / "sys" / "1", root / "sys" / "2")
    later = loaded(root, cpu)
    monkeypatch.setattr(Store, "add_page", lambda *all_: (server.plane.publish(later), add_page(*all_)))
    running, named = server.submit(), server.submit(pinned=True)
    assert "does not serve version 1" in server.work_until_it_ends(named).error
    assert server.keeper.document(server.store.job(running.id)).models["sys"] == 1


@sqlite_only
def test_a_waiting_job_is_not_read_by_a_version_that_was_rolled_back(node, tiny, cpu, tmp_path):
    root = shutil.copytree(tiny, tmp_path / "models")
    shutil.copytree(root / "sys" / "1", root / "sys" / "2")
    (config := root / "sys" / "config.yaml").write_text(
        yaml.safe_dump(yaml.safe_load(config.read_text()) | {"version_policy": {"all": {}}})
    )
    job = node(loaded(root, cpu)).submit(book(1))
    ocrserve("models", "rollback", "sys", "--repository", root)
    assert node(loaded(root, cpu)).work_until_it_ends(job).head["models"]["sys"] == "1"


def test_the_quota_refuses_until_there_is_room(node):
    server, large = node(max_jobs=2, max_jobs_mib=1), BOOK + b"\n" * (600 << 10)
    first = server.submit(large)
    with pytest.raises(UnavailableError, match=r"full, at 1 MiB.*--max-jobs-mib"):
        server.submit(large)
    with pytest.raises(TooLargeError, match="--max-jobs-mib"):
        server.submit(large + b"\n" * (600 << 10))
    server.submit()
    with pytest.raises(UnavailableError, match=r"full, at 2 jobs.*--max-jobs"):
        server.submit()
    server.keeper.erase(first)
    assert server.store.file(server.submit(large)) == large


def test_jobs_are_erased_when_their_time_is_up(node, execute, fall_silent):
    server = node(keep_jobs_hours=2)
    done = server.work_until_it_ends(server.submit(book(1) + b"\n" * (2 << 20)))
    waiting = server.submit()
    assert 7200 <= done.expires - done.created < 7200 + 600
    fall_silent()
    assert server.store.fail_unserved(SYS) == server.store.sweep() == []
    execute(JOBS.update().values(expires=JOBS.c.expires - 7300))
    assert server.store.sweep() == [done.id]
    assert server.store.job(waiting.id).state == "queued"
    # Without its model it would wait, and lie on disk, for good.
    assert server.store.claim(["det"]) is None
    assert server.store.fail_unserved(["det"]) == [waiting.id]
    assert "No server has had its model" in server.store.job(waiting.id).error
    assert execute(sql.select(CHUNKS)) == execute(sql.select(PAGES)) == []


def test_a_later_schema_is_refused_and_left_alone(node, execute):
    job = node().submit()
    execute(VERSION.update().values(version=2))
    with pytest.raises(StoreError, match=r"has version 2.*Upgrade"):
        node().submit()
    assert execute(sql.select(JOBS.c.id)) == [(job.id,)]


@sqlite_only
def test_a_password_is_stored_only_under_the_key(node, place):
    job, other = (node(key="k" * 32).submit(LOCKED, password="sesame") for _ in range(2))
    assert b"sesame" not in place.path.read_bytes()
    wrong = node(key="w" * 32)
    with pytest.raises(ConflictError, match="OCRSERVE_JOBS_KEY"):
        wrong.keeper.original(other).open()
    assert node(key="k" * 32 + "\n").work_until_it_ends(job).state == "done"


@sqlite_only
def test_without_a_key_the_job_waits_for_the_server_that_knows_its_password(node):
    knowing = node()
    job = knowing.submit(LOCKED, password="sesame")
    assert node().store.claim(SYS) is None
    knowing.keeper.passwords.forget_all_but(knowing.store.with_passwords)
    assert knowing.work_until_it_ends(job).state == "done"
    knowing.keeper.erase(job)
    knowing.keeper.passwords.forget_all_but(knowing.store.with_passwords)
    assert knowing.keeper.passwords.of(job) is None


@sqlite_only
def test_a_job_outlasts_a_store_that_fails_for_a_while(node, monkeypatch, caplog):
    server, add_page, faults = node(), Store.add_page, [StoreError("The disk is full.")] * 2

    def unsteady(store, job, index, *rest):
        if index == 1 and faults:
            raise faults.pop()
        add_page(store, job, index, *rest)

    monkeypatch.setattr(Store, "add_page", unsteady)
    done = server.work_until_it_ends(server.submit())
    assert [page.number for page in server.keeper.document(done).pages] == [1, 2, 3]
    assert caplog.text.count("The disk is full.") == 1


@sqlite_only
def test_a_job_takes_no_step_while_requests_wait_but_is_not_starved(node, monkeypatch):
    looks, server = [], node()
    monkeypatch.setattr(Scheduler, "busy", property(lambda _: looks.append(1) or True))
    monkeypatch.setattr(reading, "PATIENCE_SECONDS", 1000)
    job = server.submit(book(1))
    with server.worker.running():
        eventually(lambda: len(looks) > 100)
        assert server.store.job(job.id).pages_done == 0
    monkeypatch.setattr(reading, "PATIENCE_SECONDS", 0.02)
    assert node().work_until_it_ends(job).state == "done"


def test_a_store_that_cannot_be_used_is_named_without_its_password(snapshot, tmp_path):
    (tmp_path / "file").write_text("No database, and no folder. " * 10)
    absent = f"postgresql://ocr:sesame@/none?host={tmp_path}"
    for url in (absent, f"sqlite:///{tmp_path}/file", f"sqlite:///{tmp_path}/file/store"):
        with closing(Store(place_of(url, tmp_path), JobSettings())) as store:
            with pytest.raises(StoreError, match="cannot be used") as refused:
                store.jobs(None)
        assert "sesame" not in str(refused.value)


def test_each_repository_has_a_default_store_of_its_own(tmp_path):
    (tmp_path / "link").symlink_to("a")
    assert place_of(None, tmp_path / "link") == place_of("", tmp_path / "a") != place_of(None, tmp_path / "b")


@pytest.mark.parametrize(
    "url", ["mysql://a:sesame@b/c", "postgresql://a:open@sesame@b/c", "postgresql://a:sesame@b/c?what", "sqlite://"]
)
def test_a_wrong_url_stops_the_start_and_is_not_quoted(tiny, url):
    said = ocrserve("serve", "--repository", tiny, "--jobs", url, status=2).stderr
    assert "--jobs is not" in said
    assert "sesame" not in said
