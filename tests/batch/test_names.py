"""Which inputs are left out, what outputs are called, and where inputs go."""

import errno
import os
from pathlib import Path

import pytest

from ocrserve.batch.output import writing
from ocrserve.batch.scratch import scratch_folder
from tests.support.batches import counts, failures, listed, numbered_pdf, outputs, picture, reading
from tests.support.commands import eventually

BATCH = ("scans", "--out", "out")


@pytest.fixture(autouse=True)
def _tiny(scans, tiny, monkeypatch):
    monkeypatch.setenv("OCRSERVE_REPOSITORY", str(tiny))


def test_hidden_and_unfinished_files_are_read_only_when_named(read, scans, out):
    left_out = [".b.png", ".sync", "b.png.crdownload", "b.png.part", "b.tmp", "~$b.png"]
    (scans / ".sync").mkdir()
    for name in {"b.png", ".sync/b.png", *left_out} - {".sync"}:
        (scans / name).write_bytes(picture("Once"))
    read(*BATCH)
    assert list(outputs(out)) == ["b.png.txt"]
    assert [entry["source"] for entry in listed(out, "skipped")] == [f"scans/{name}" for name in left_out]
    assert counts(read("scans/b.png.part", "scans/.b.png", "--out", "out")) == (2, 0, 0)


def test_short_names_resume_and_never_clash(read, scans, out):
    command = *BATCH, "--short-names", "--format=txt,pdf"
    (scans / "scan.pdf").write_bytes(numbered_pdf(1))
    (scans / "bill.2024.03").write_bytes(picture("Bill"))
    read(*command)
    assert (written := outputs(out)).keys() == {"scan.pdf", "scan.txt", "bill.2024.03.pdf", "bill.2024.03.txt"}
    assert counts(read(*command)) == (0, 2, 0)

    (scans / "scan.PNG").write_bytes(picture("Other"))
    assert "would both be written to out/scan.txt" in read(*command, status=2)
    (scans / "scan.pdf").unlink()
    assert "would both be written" in read(*command, status=1)
    assert outputs(out) == written

    (scans / "own.pdf").write_bytes(own := numbered_pdf(1))
    assert "overwrite the input" in read("scans/own.pdf", "--out=scans", "--short-names", "--format=pdf", status=1)
    assert (scans / "own.pdf").read_bytes() == own


@pytest.mark.parametrize("one_disk", [True, False])
def test_inputs_move_with_their_folders_and_never_over_another_file(read, scans, out, monkeypatch, one_disk):
    def across(path, target, replace=Path.replace):
        if path.parts[0] == "scans":
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        return replace(path, target)

    if not one_disk:
        monkeypatch.setattr(Path, "replace", across)
    files = {"scans/a/good.png": picture("Good"), "scans/bad.png": b"bad", "failed/bad.png": b"earlier"}
    for name, content in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(content)
    assert counts(read(*BATCH, "--move-done=done", "--move-failed=failed", status=1)) == (1, 0, 1)
    assert (outputs(scans), outputs(Path("done"))) == ({}, {"a/good.png": picture("Good")})
    assert (list(outputs(out)), list(failures(out))) == (["a/good.png.txt"], ["scans/bad.png"])
    assert sorted(outputs(Path("failed")).values()) == [b"bad", b"earlier"]


def test_a_limit_on_file_size_stops_the_run_and_moves_nothing(read, scans, monkeypatch):
    def too_large(*_):
        raise OSError(errno.EFBIG, "File too large")

    for name in ("a.png", "b.png"):
        (scans / name).write_bytes(picture("Kept"))
    monkeypatch.setattr(writing, "staged", too_large)
    assert read(*BATCH, "--move-done=done", "--move-failed=failed", status=1).count("File too large") == 1
    assert outputs(scans).keys() == {"a.png", "b.png"}


def test_a_killed_batchs_temporary_folder_is_cleared_and_a_running_ones_is_not(read, scans, tmp_path, monkeypatch):
    (scans / "a.png").write_bytes(picture("Next"))
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    os.mkfifo("pipe")
    # Opening the pipe returns once the batch has opened it too, and the batch then waits for its content.
    with reading("pipe", env=os.environ | {"TMPDIR": str(temporary)}) as process, Path("pipe").open("wb"):
        eventually(lambda: list(temporary.glob("*/*")))
        process.kill()
        process.wait()
    with scratch_folder() as running:
        assert list(temporary.iterdir()) == []
        own = running()
        read(*BATCH)
        assert list(temporary.iterdir()) == [own]
