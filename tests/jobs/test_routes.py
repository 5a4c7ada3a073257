"""Jobs through one server, as its callers see them."""

import base64
import io
import json
import zipfile

import httpx
import pikepdf
import pytest

from ocrserve.outputs import FORMAT_NAMES
from ocrserve_client import JobClient, OcrError
from tests.support.commands import Server, eventually, ocrserve
from tests.support.jobs import book, pausing_after, without_times
from tests.support.pictures import SAMPLE, changed_pdf, failing_pdf

BOOK = book(3)
LOCKED = changed_pdf(BOOK, encryption=pikepdf.Encryption(user="sesame", owner="sesame"))
ROLES = {"ann": "read", "bob": "read", "boss": "admin", "scraper": "metrics"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("jobs")


@pytest.fixture(scope="module")
def keys(folder):
    added = {name: ocrserve("keys", "add", name, "--role", r, "--keys", folder / "keys") for name, r in ROLES.items()}
    return {name: done.stdout.strip() for name, done in added.items()}


@pytest.fixture(scope="module")
def running(tiny, folder, keys):
    options = "--keys", folder / "keys", f"--jobs=sqlite:///{folder}/store", "--threads=1"
    with Server(tiny, *options, program=pausing_after(4)) as server:
        yield server
        assert "sesame" not in server.log


@pytest.fixture(scope="module")
def ann(running, keys):
    with JobClient(running.app, api_key=keys["ann"], retries=0) as client:
        yield client


@pytest.fixture(scope="module")
def app(running, keys):
    with httpx.Client(base_url=running.app, headers={"Authorization": f"Bearer {keys['ann']}"}, timeout=60) as client:
        yield client


@pytest.fixture(scope="module")
def done(ann):
    return ann.wait(ann.submit(LOCKED, password="sesame", pages="2-3", dpi=150))


def read(app, **query):
    fields = {"password": "sesame", "pages": "2-3", "dpi": "150"}
    return app.post("/read", params=query, data=fields, files={"file": ("image", LOCKED)}).raise_for_status()


def comparable(format_, content):
    """Without what differs between two calls of /read."""
    if format_ == "json":
        return without_times(content)
    if format_.startswith("pdf"):
        with pikepdf.open(io.BytesIO(content), password="sesame") as document:
            return [pikepdf.unparse_content_stream(pikepdf.parse_content_stream(page)) for page in document.pages]
    if format_ == "xlsx":
        with zipfile.ZipFile(io.BytesIO(content)) as book_:
            return [book_.read(name) for name in book_.namelist() if name.startswith("xl/")]
    return content


@pytest.mark.parametrize("format_", FORMAT_NAMES)
def test_the_result_is_that_of_read(ann, app, done, format_):
    assert comparable(format_, ann.result(done, format_)) == comparable(format_, read(app, format=format_).content)


@pytest.mark.parametrize("query", [{"pictures": True}, {"task": "structure"}, {"stream": True, "pictures": True}])
def test_so_are_its_pictures_blocks_and_events(app, done, query):
    ours, theirs = (
        [json.loads(line) | {"time_profile": None} for line in reply.text.splitlines()]
        for reply in (app.get(f"/jobs/{done.id}/result", params=query), read(app, **query))
    )
    assert ours == theirs


def test_a_part_of_the_result(ann, app, done):
    assert (done.state, done.pages_done, done.page_count, done.error) == ("done", 2, 2, None)
    assert [page.page for page in ann.document(done).pages] == [2, 3]
    assert [page["page"] for page in app.get(f"/jobs/{done.id}/result?pages=3-").json()["pages"]] == [3]
    assert app.get(f"/jobs/{done.id}/result?pages=1").status_code == 400


def test_the_fields_of_read_choose_the_task_and_the_default_result(ann, app):
    tables, boxes = ann.wait(ann.submit(SAMPLE, format="md")), ann.wait(ann.submit(SAMPLE, task="det"))
    assert app.get(f"/jobs/{tables.id}/result").headers["Content-Type"].startswith("text/markdown")
    assert ann.document(tables).pages[0].blocks
    assert (boxes.source, ann.document(boxes).models) == ("sample.png", {"det": "1"})
    with pytest.raises(OcrError, match="Send it again with task=structure"):
        ann.result(boxes, "csv")
    odd = app.post("/jobs?pictures=true", files={"file": book(1)}, data={"colour": "red"}).json()
    result = json.loads(ann.result(ann.wait(odd["id"])))
    assert result["pages"][0]["picture"]
    assert [warning["kind"] for warning in result["warnings"]] == ["unknown_option"]


@pytest.mark.parametrize(
    ("content", "more", "cause"),
    [(b"text", {}, "not a PNG"), (LOCKED, {}, "password"), (BOOK, {"pages": 9}, "selects nothing")],
    ids=["no document", "locked", "no pages"],
)
def test_a_file_that_does_not_open_is_refused_at_once(ann, content, more, cause):
    before = ann.jobs()
    with pytest.raises(OcrError, match=cause) as refused:
        ann.submit(content, **more)
    assert (refused.value.status, ann.jobs()) == (400, before)


def test_a_page_that_cannot_be_read_fails_the_job_with_its_cause(running, ann, app):
    job, expected = ann.submit(failing_pdf()), app.post("/read", files={"file": ("image", failing_pdf())}).json()
    with pytest.raises(OcrError) as failed:
        ann.wait(job)
    assert str(failed.value) == expected["error"]
    eventually(lambda: f"job={job.id} key=ann models=sys:1,det:1,rec:1 reason=input" in running.log)
    assert app.get(f"/jobs/{job.id}/result").status_code == 409


def test_deleting_stops_a_job_and_leaves_nothing_of_it(ann, app, folder):
    marked = book(6) + b"\n%Harbour Books\n"
    stuck, behind = ann.submit(marked), ann.submit(book(1))
    with pytest.raises(OcrError, match="goes on"):
        ann.wait(stuck, seconds=0.1)
    assert [job.id for job in ann.jobs()[:2]] == [behind.id, stuck.id]
    assert ann.status(behind).state == "queued"
    assert app.get(f"/jobs/{stuck.id}/result").status_code == 409
    assert b"Harbour" in (folder / "store").read_bytes()
    assert app.delete(f"/jobs/{stuck.id}").status_code == 204
    ann.wait(behind)
    assert b"Harbour" not in (folder / "store").read_bytes()
    for id in (stuck.id, "%00"):
        replies = app.get(f"/jobs/{id}"), app.get(f"/jobs/{id}/result"), app.delete(f"/jobs/{id}")
        assert [reply.status_code for reply in replies] == [404] * 3


def test_a_read_key_sees_only_its_own_jobs(running, keys, ann, done):
    with JobClient(running.app, api_key=keys["bob"]) as bob, JobClient(running.app, api_key=keys["boss"]) as boss:
        his = bob.wait(bob.submit(book(1)))
        for call in (bob.status, bob.result, bob.delete):
            with pytest.raises(OcrError, match="no such job"):
                call(done)
        assert bob.jobs() == [his]
        assert his not in ann.jobs()
        assert {his, done} <= set(boss.jobs())
        boss.delete(his)
        assert bob.jobs() == []
    assert httpx.get(f"{running.app}/jobs", headers={"Authorization": f"Bearer {keys['scraper']}"}).status_code == 403


def test_a_page_comes_as_a_picture_and_a_running_job_gives_its_pages_so_far(app, ann, done):
    pages = app.get(f"/jobs/{done.id}/result?pictures=true").json()["pages"]
    assert app.get(f"/jobs/{done.id}/pages/3/picture").content == base64.b64decode(pages[1]["picture"])
    assert [app.get(f"/jobs/{done.id}/pages/{page}/picture").status_code for page in (1, 4, "x")] == [404, 404, 400]
    job = ann.submit(book(6))
    eventually(lambda: ann.status(job).pages_done == 4)
    so_far = app.get(f"/jobs/{job.id}/result?so_far=true").json()
    ann.delete(job)
    assert ([page["page"] for page in so_far["pages"]], so_far["page_count"]) == ([1, 2, 3, 4], 6)
