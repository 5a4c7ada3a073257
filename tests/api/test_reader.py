import io
import json
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import httpx
import numpy as np
import pytest

import ocrserve
from ocrserve.outputs import FORMAT_NAMES
from ocrserve_client import Client
from tests.support import commands
from tests.support.pictures import SAMPLE, SAMPLE_LINES, page, pdf
from tests.support.tiny import TEXT

pytestmark = pytest.mark.usefixtures("loaded_once")

THREE_PAGES = pdf(page("One"), page("Two"), page("Three"))
SCRIPT = """
import psutil, sys, ocrserve
with ocrserve.Reader(sys.argv[1]) as reader:
    document = reader.read(sys.argv[2])
    during = len(psutil.Process().children(recursive=True))
exported = document.export("pdf")
print(document.text.split()[0], during > 0, psutil.Process().children(recursive=True), exported[:4])
"""


@pytest.fixture(scope="module")
def reader(pristine):
    with ocrserve.Reader(repository=pristine, device="cpu") as opened:
        yield opened


def test_threads_read_paths_bytes_open_files_and_arrays_alike(reader, tmp_path):
    image = page(*SAMPLE_LINES)
    image.save(path := tmp_path / "scan.png")
    image.save(written := io.BytesIO(), "PNG")
    with path.open("rb") as file, ThreadPoolExecutor() as pool:
        documents = list(pool.map(reader.read, [path, str(path), file, path.read_bytes(), written, np.asarray(image)]))
    assert documents[0].text.splitlines() == SAMPLE_LINES
    assert all(document.pages == documents[0].pages for document in documents)
    assert [document.source for document in documents] == [str(path)] * 3 + ["image"] * 3


def test_it_gives_what_the_client_gives(reader, lite_server):
    with Client(lite_server.url) as client:
        theirs = client.extract(io.BytesIO(THREE_PAGES), pages=[1, 3])
    ours = reader.read(THREE_PAGES, task="ser", pages=range(1, 4, 2))
    assert (ours.pages, ours.models, ours.page_count, ours.text) == (theirs.pages, theirs.models, 3, "One\fThree")
    assert set(dir(theirs)) <= set(dir(ours))


@pytest.mark.parametrize("name", FORMAT_NAMES)
def test_it_exports_what_the_server_sends(reader, lite_server, name):
    sent = httpx.post(f"{lite_server.app}/read?format={name}", files={"file": (str(SAMPLE), SAMPLE.read_bytes())})
    ours, theirs = reader.read(SAMPLE).export(name), sent.content
    assert json.loads(ours)["pages"] == json.loads(theirs)["pages"] if name == "json" else ours == theirs


def test_a_file_that_has_changed_is_not_exported_under_the_old_text(reader, tmp_path):
    (path := tmp_path / "scan.pdf").write_bytes(THREE_PAGES)
    document = reader.read(path, pages=2)
    path.write_bytes(pdf(page("Other")))
    assert document.export("txt") == b"Two\n"
    with pytest.raises(ocrserve.InputError, match="has changed"):
        document.export("pdf")


@pytest.mark.parametrize(
    ("call", "error", "hint"),
    [
        (lambda reader: reader.read(SAMPLE, page=2), TypeError, "pages, password"),
        (lambda reader: reader.read(SAMPLE, pages=[]), ValueError, "empty"),
        (lambda reader: reader.read(SAMPLE, dpi=1), ocrserve.InputError, "10 to 2400"),
        (lambda reader: reader.read(SAMPLE, task="tables"), ocrserve.OcrServeError, "The models are"),
        (lambda reader: reader.read(b"notes"), ocrserve.InputError, "not a PNG"),
        (lambda reader: reader.read(io.StringIO("notes")), TypeError, '"rb"'),
        (lambda reader: reader.read("missing.png"), FileNotFoundError, "missing.png"),
        (lambda reader: reader.read(SAMPLE).export("doc"), ocrserve.InputError, "txt, json"),
        (lambda _: ocrserve.Reader("nowhere"), ocrserve.ConfigError, "no repository"),
        (lambda _: ocrserve.Reader(device="tpu"), ocrserve.ConfigError, "auto, gpu"),
    ],
)
def test_a_mistake_is_told_what_is_right(reader, call, error, hint):
    with pytest.raises(error, match=hint):
        call(reader)


def test_it_takes_the_variables_and_refuses_work_once_closed(tiny, monkeypatch):
    monkeypatch.setenv("OCRSERVE_REPOSITORY", str(tiny))
    with ocrserve.Reader() as opened:
        assert opened.read(SAMPLE).pages[0].lines[0].text == TEXT
    opened.close()
    with pytest.raises(ocrserve.OcrServeError, match="closed"):
        opened.read(SAMPLE)


def test_it_downloads_without_a_word_and_not_at_all_if_offline(hub, tmp_path, monkeypatch, capfd):
    commands.ocrserve("init", root := tmp_path / "models")
    monkeypatch.setenv("OCRSERVE_OFFLINE", "1")
    with ocrserve.Reader(root) as opened, pytest.raises(ocrserve.ModelError, match="not downloaded"):
        opened.read(SAMPLE, task="det")
    with ocrserve.Reader(root, offline=False) as opened:
        assert len(opened.read(SAMPLE, task="det").pages[0].lines) == len(SAMPLE_LINES)
    assert capfd.readouterr() == ("", "")


def test_a_script_needs_no_guard_prints_nothing_and_leaves_no_child(tiny, tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, script, tiny, SAMPLE], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == (f"{TEXT} True [] b'%PDF'\n", "")


def test_a_document_is_plain_data_and_its_pickle_holds_no_password(reader):
    document = reader.read(SAMPLE, password="sesame")
    assert json.loads(json.dumps(asdict(document)))["pages"][0]["text"] == document.text
    stored = pickle.dumps(document)
    assert b"sesame" not in stored
    assert pickle.loads(stored).export("txt") == document.export("txt")


def test_it_follows_no_change_of_folder_and_refuses_a_forked_process(tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tiny.parent)
    with ocrserve.Reader(tiny.name) as opened:
        monkeypatch.chdir(tmp_path)
        assert opened.read(SAMPLE).pages[0].lines
        with monkeypatch.context() as forked, pytest.raises(ocrserve.OcrServeError, match="in each process"):
            forked.setattr(os, "getpid", lambda: -1)
            opened.read(SAMPLE)
