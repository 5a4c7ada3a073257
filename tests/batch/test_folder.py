import errno
import json
import os
import pty
import re
import struct
import subprocess
import sys
import zlib
from contextlib import suppress
from pathlib import Path

import pytest

from ocrserve.batch.jobs import Job
from ocrserve.batch.output import writing
from ocrserve.batch.tally import Tally
from ocrserve.cli import progress
from tests.support.batches import counts, failures, listed, numbered_pdf, outputs, picture, reading
from tests.support.commands import eventually
from tests.support.outputs import needs_poppler, poppler_text
from tests.support.pictures import changed_pdf, endless_pdf

BATCH = ("scans", "--out", "out")


@needs_poppler
def test_every_format_is_written(read, scans, out):
    (scans / "a.png").write_bytes(picture("Harbour"))
    (scans / "b.pdf").write_bytes(numbered_pdf(2))
    assert "3 pages in" in read(*BATCH, "--format=txt,json,pdf,hocr")
    written = outputs(out)
    for name, word in (("a.png", "Harbour"), ("b.pdf", "Sheet")):
        assert all(word.encode() in written[f"{name}.{kind}"] for kind in ("txt", "json", "hocr"))
        assert word in poppler_text(written[f"{name}.pdf"])


def test_bad_files_and_other_files_are_listed_and_the_rest_go_on(read, scans, out):
    (scans / "a hang.pdf").write_bytes(endless_pdf(1))
    (scans / "b link.png").symlink_to("nowhere")
    for name in ("c blocked.png", "d good.png"):
        (scans / name).write_bytes(picture("Good"))
    (out / "c blocked.png.txt").mkdir(parents=True)
    os.mkfifo(scans / "pipe.png")
    for number in range(6):
        (scans / f"notes {number}.doc").write_text("not a scan")

    messages = read(*BATCH, "--max-decode-seconds=3", status=1)

    assert outputs(out) == {"d good.png.txt": b"Good\n"}
    causes = {"a hang.pdf": "--max-decode-seconds", "b link.png": "No such file", "c blocked.png": "cannot be written"}
    assert counts(messages) == (1, 0, len(causes))
    for name, cause in causes.items():
        assert cause in failures(out)[f"scans/{name}"]
        assert f"error: scans/{name}: " in messages
    assert "notes 4.doc and 2 more, all listed in out/.ocrserve/skipped.jsonl" in messages
    assert listed(out, "skipped")[-1] == {"version": 1, "source": "scans/pipe.png"}


def test_odd_names_are_written_and_resumed(read, scans, out):
    names = ["发票 März.png", "two\nlines.png", "-%s{0}[*].png", "x" * 251 + ".png", "x" * 250 + "y.png"]
    names += [os.fsdecode(b"caf\xe9.png")] * (sys.platform != "darwin")
    for name in names:
        (scans / name).write_bytes(picture("Named"))
    read(*BATCH, "--format=json")
    assert {json.loads(content)["source"] for content in outputs(out).values()} == {f"scans/{name}" for name in names}
    assert counts(read(*BATCH, "--format=json")) == (0, len(names), 0)


def test_an_input_is_never_overwritten(read, scans):
    (scans / "a.png").write_bytes(picture("Picture"))
    (scans / "a.png.pdf").write_bytes(mine := numbered_pdf(1))
    assert "would overwrite the input" in read("scans", "--out", "scans", "--format=pdf", status=1)
    assert (scans / "a.png.pdf").read_bytes() == mine


def test_a_format_that_is_refused_costs_no_other(read, scans, out):
    (scans / "a.pdf").write_bytes(changed_pdf(numbered_pdf(1), lambda pdf: pdf.attachments.update({"a.xml": b"<a/>"})))
    assert "cannot become PDF/A" in read(*BATCH, "--format=pdfa,txt", status=1)
    assert (list(outputs(out)), list(failures(out))) == (["a.pdf.txt"], ["scans/a.pdf"])


def test_a_full_disk_stops_the_run(read, scans, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    for name in ("a.png", "b.png"):
        (scans / name).write_bytes(picture("Lost"))
    monkeypatch.setattr(writing, "staged", full)
    assert read(*BATCH, status=1).count("No space left") == 1


def test_a_pipe_can_become_a_pdf(tiny):
    arguments = "/dev/stdin", "--format=pdf", "--repository", tiny
    with reading(*arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=False) as process:
        printed, messages = process.communicate(picture("Piped"), 120)
    assert printed.startswith(b"%PDF"), messages


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--format=pdf"], "Only one file"),
        (["--out=scans/a.png"], "Give a folder"),
        (["--server=http://127.0.0.1:1", "--ray=local"], "Choose one"),
        (["--ray=ray://head:10001"], "HOST:6379"),
    ],
)
def test_wrong_usage_exits_with_2(read, scans, options, message):
    for name in ("a.png", "b.png"):
        (scans / name).write_bytes(picture("Unread"))
    assert message in read("scans", *options, status=2)


def test_an_image_past_the_limit_is_refused_without_loading_an_engine(scans):
    png = bytearray(picture("Huge"))
    png[16:24] = struct.pack(">II", 100_000, 100_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (scans / "huge.png").write_bytes(png)
    with reading(*BATCH, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}) as process:
        messages = process.communicate(timeout=120)[1]
    assert (process.returncode, "--max-image-pixels" in messages) == (1, True)
    imported = set(re.findall(r"\| +(\S+)$", messages, re.MULTILINE))
    assert "typer" in imported
    assert not {"openvino", "onnx", "httpx", "ray"} & imported


def test_a_terminal_gets_a_bar(scans, tiny):
    (scans / "a.pdf").write_bytes(numbered_pdf(3))
    ours, theirs = pty.openpty()
    shown = b""
    with reading(*BATCH, "--repository", tiny, stderr=theirs, env=os.environ | {"TERM": "xterm", "COLUMNS": "100"}):
        os.close(theirs)
        # Linux ends a terminal with an error.
        with suppress(OSError), os.fdopen(ours, "rb", 0) as terminal:
            while piece := terminal.read(4096):
                shown += piece
    assert re.search(r"━.*1/1 files, 3 pages, [\d.]+ pages/s, 0:00:00 left", shown.decode())


def test_a_log_gets_lines_with_the_speed_and_the_time_left(monkeypatch, capfd):
    monkeypatch.setattr(progress, "LOG_SECONDS", 0.01)
    monkeypatch.setattr("ocrserve.batch.tally.time", type("Clock", (), {"monotonic": lambda: 11}))
    tally, (first, second) = Tally(to_read=4, began=1), (Job(Path(name), Path(name)) for name in "ab")
    tally.end(first, 10)
    tally.begin(second, 30).pages = 10
    with progress.showing_progress(tally, printing=False):
        shown = eventually(lambda: capfd.readouterr().err)
    assert shown.splitlines()[0] == "1/4 files, 20 pages, 2.0 pages/s, 0:00:30 left"
