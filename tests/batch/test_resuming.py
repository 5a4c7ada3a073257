import fcntl
import io
import os
import shutil

import pikepdf
import pytest

from ocrserve.batch.runners import local
from tests.support.batches import counts, failures, listed, numbered_pdf, outputs, picture, reading
from tests.support.commands import eventually
from tests.support.editing import copy_version, edit, reverse_digits
from tests.support.pictures import endless_pdf

BATCH = ("scans", "--out", "out")


def stamps(folder):
    return {name: (folder / name).stat().st_ino for name in outputs(folder)}


def test_a_rerun_does_only_what_is_missing_changed_or_failed(read, scans, out):
    for name in ("kept", "touched", "changed", "disguised", "deleted"):
        (scans / f"{name}.png").write_bytes(picture("Old 11").ljust(5000, b"\0"))
    (scans / "mended.png").write_bytes(picture("Mended")[:200])
    assert counts(read(*BATCH, status=1)) == (5, 0, 1)
    assert list(failures(out)) == ["scans/mended.png"]
    before = stamps(out)

    os.utime(scans / "touched.png", (1, 1))
    (scans / "changed.png").write_bytes(picture("Changed"))
    old = (scans / "disguised.png").stat()
    (scans / "disguised.png").write_bytes(picture("New 22").ljust(old.st_size, b"\0"))
    os.utime(scans / "disguised.png", ns=(old.st_atime_ns, old.st_mtime_ns))
    (out / "deleted.png.txt").unlink()
    (scans / "mended.png").write_bytes(picture("Mended"))
    (scans / "added.png").write_bytes(picture("Added"))

    assert counts(read(*BATCH)) == (5, 2, 0)
    assert {name.removesuffix(".png.txt"): text.decode().strip() for name, text in outputs(out).items()} == {
        **dict.fromkeys(["kept", "touched", "deleted"], "Old 11"),
        "changed": "Changed",
        "disguised": "New 22",
        "mended": "Mended",
        "added": "Added",
    }
    assert all(stamps(out)[name] == before[name] for name in ("kept.png.txt", "touched.png.txt"))
    assert failures(out) == {}


def test_a_finished_batch_loads_no_model_even_after_it_has_moved(read, scans, out, slim, tmp_path, monkeypatch):
    (scans / "a.png").write_bytes(picture("Once"))
    read(*BATCH)
    monkeypatch.delattr(local, "LoadedModel")
    assert counts(read(*BATCH, "--threads=1")) == (0, 1, 0)
    moved = [shutil.copytree(folder, tmp_path / "moved" / folder.name) for folder in (scans, out, slim)]
    assert counts(read(moved[0], "--out", moved[1], "--repository", moved[2])) == (0, 1, 0)


def test_other_options_read_again_and_another_format_is_only_added(read, scans, out):
    (scans / "a.pdf").write_bytes(numbered_pdf(2))
    read(*BATCH, "--pages=2")
    assert outputs(out) == {"a.pdf.txt": b"Sheet 2\n"}
    assert counts(read(*BATCH)) == (1, 0, 0)
    assert outputs(out) == {"a.pdf.txt": b"Sheet 1\n\fSheet 2\n"}
    assert counts(read(*BATCH, "--dpi=150")) == (1, 0, 0)
    before = stamps(out)
    assert counts(read(*BATCH, "--dpi=150", "--format=txt,hocr")) == (1, 0, 0)
    assert stamps(out).items() > before.items()


def test_a_new_or_edited_model_version_reads_again(read, scans, out, slim, tmp_path, monkeypatch):
    monkeypatch.setenv("OCRSERVE_REPOSITORY", str(root := shutil.copytree(slim, tmp_path / "models")))
    (scans / "a.png").write_bytes(picture("Total 12"))
    read(*BATCH)
    reverse_digits(copy_version(root, "rec", 2))
    read(*BATCH)
    assert outputs(out) == {"a.png.txt": b"Total 87\n"}
    shutil.copy(root / "rec/1/model.onnx", root / "rec/2")
    read(*BATCH)
    assert outputs(out) == {"a.png.txt": b"Total 12\n"}
    edit(root / "det/1/model.yaml", tuning="off")
    assert counts(read(*BATCH)) == (1, 0, 0)


def test_a_run_that_is_killed_goes_on_where_it_was(read, scans, out):
    (scans / "a.png").write_bytes(picture("Early"))
    (scans / "b.pdf").write_bytes(endless_pdf(1))
    with reading(*BATCH):
        state = out / ".ocrserve/state.jsonl"
        eventually(lambda: state.exists() and b'"txt": [' in state.read_bytes())
    # What a kill in the middle of a write leaves.
    (out / f".ocrserve/.{'0' * 32}.part").write_bytes(b"half")
    (out / f".{'0' * 32}.part").write_bytes(b"half")
    with state.open("a") as file:
        file.write('{"file": "b.pdf", "stamp": [1, 2, 3], "sha256": "", "outputs": {"txt": null}}\n{"file": "b.p')

    (scans / "b.pdf").write_bytes(numbered_pdf(1))
    assert counts(read(*BATCH)) == (1, 1, 0)
    assert outputs(out) == {"a.png.txt": b"Early\n", "b.pdf.txt": b"Sheet 1\n"}
    assert counts(read(*BATCH)) == (0, 2, 0)
    assert not list(out.rglob("*.part"))


def test_a_second_run_waits_for_the_first(read, scans, out):
    (scans / "a.png").write_bytes(picture("Once"))
    read("scans", "--out", "first")
    (out / ".ocrserve").mkdir(parents=True)
    with (out / ".ocrserve/lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with reading(*BATCH) as second:
            assert "Another run is writing to out" in second.stderr.readline()
            shutil.copytree("first", out, dirs_exist_ok=True)
            fcntl.flock(lock, fcntl.LOCK_UN)
            assert counts(second.stderr.read()) == (0, 1, 0)


def test_a_folder_without_state_is_taken_over(read, scans, out):
    out.mkdir()
    for name in ("good.png.txt", "broken.png.txt", "mine.txt"):
        (out / name).write_text("Earlier\n")
        os.utime(out / name, (1, 1))
    (scans / "good.png").write_bytes(picture("Later"))
    (scans / "broken.png").touch()
    assert counts(read(*BATCH, status=1)) == (1, 0, 1)
    assert outputs(out) == {"good.png.txt": b"Later\n", "broken.png.txt.stale": b"Earlier\n", "mine.txt": b"Earlier\n"}


def test_a_result_never_outlives_its_input_under_its_own_name(read, scans, out):
    for name in ("a.png", "b.png"):
        (scans / name).write_bytes(picture("Old"))
    read(*BATCH, "--format=txt,hocr")
    (scans / "a.png").write_bytes(picture("New"))
    (scans / "b.png").write_bytes(b"damaged")
    assert "its earlier result is now out/b.png.txt.stale" in read(*BATCH, status=1)
    assert set(outputs(out)) == {"a.png.txt", "a.png.hocr.stale", "b.png.txt.stale", "b.png.hocr.stale"}
    (scans / "b.png").write_bytes(picture("New"))
    read(*BATCH, "--format=txt,hocr")
    assert set(outputs(out)) == {"a.png.txt", "a.png.hocr", "b.png.txt", "b.png.hocr"}


def test_the_password_is_stored_nowhere_and_decides_nothing(read, scans, out):
    with pikepdf.open(io.BytesIO(numbered_pdf(1))) as document:
        document.save(scans / "a.pdf", encryption=pikepdf.Encryption(user="swordfish", owner="boss"))
    read(*BATCH, status=1)
    assert "password" in failures(out)["scans/a.pdf"]
    read(*BATCH, "--password=swordfish", "--format=txt,json")
    assert outputs(out)["a.pdf.txt"] == b"Sheet 1\n"
    assert not any(b"swordfish" in path.read_bytes() for path in out.rglob("*") if path.is_file())
    assert counts(read(*BATCH)) == (0, 1, 0)


def test_state_of_a_later_version_is_refused_and_left_alone(read, scans, out):
    (scans / "a.png").write_bytes(picture("Once"))
    (out / ".ocrserve").mkdir(parents=True)
    (state := out / ".ocrserve/state.jsonl").write_text('{"version": 2}\n')
    assert "Upgrade ocrserve" in read(*BATCH, status=2)
    assert state.read_text() == '{"version": 2}\n'


@pytest.mark.parametrize("place", ["scans", "scans/out"])
def test_results_inside_the_input_are_not_read_back(read, scans, place):
    (scans / "a.png").write_bytes(picture("Once"))
    assert counts(read("scans", "--out", place, "--format=pdf,txt")) == (1, 0, 0)
    assert counts(read("scans", "--out", place, "--format=pdf,txt")) == (0, 1, 0)
    assert listed(scans.parent / place, "skipped") == []


def test_nor_are_they_when_a_shell_names_them(read, scans):
    (scans / "a.png").write_bytes(picture("Once"))
    for expected in ((1, 0, 0), (0, 1, 0)):
        assert counts(read(*scans.glob("[!.]*"), "--out", "scans", "--format=pdf")) == expected
