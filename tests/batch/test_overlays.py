import io
import subprocess
import zipfile

import pytest

from ocrserve.batch.output.writing import StreamWriter
from ocrserve.errors import ConfigError
from ocrserve.outputs import format_named
from tests.support.batches import counts, numbered_pdf, outputs, picture
from tools.weights import OCRSERVE


@pytest.fixture
def batch(read, lite_server):
    """On a server, so that no run waits for the models to load."""
    return lambda *options, out="out", status=0: read(
        "scans", "--out", out, "--server", lite_server.app, *options, status=status
    )


def test_each_page_gets_a_picture_and_only_what_is_missing_is_written(batch, scans, out):
    (scans / "a.png").write_bytes(picture("Total"))
    (scans / "b.pdf").write_bytes(numbered_pdf(3))
    batch()
    assert counts(batch("--format=txt,overlay")) == (2, 0, 0)
    whole = outputs(out)
    pages = [f"b.pdf.overlay-000{number}.png" for number in (1, 2, 3)]
    assert sorted(whole) == ["a.png.overlay.png", "a.png.txt", *pages, "b.pdf.txt"]
    assert counts(batch("--format=overlay")) == counts(batch()) == (0, 2, 0)

    (out / pages[1]).unlink()
    kept = (out / pages[0]).stat().st_ino
    assert counts(batch("--format=overlay")) == (1, 1, 0)
    assert (outputs(out), (out / pages[0]).stat().st_ino) == (whole, kept)

    printed = subprocess.check_output([*OCRSERVE, "read", "scans/b.pdf", "--format=overlay", "--pages=2-"])
    archive = zipfile.ZipFile(io.BytesIO(printed))
    assert list(map(archive.read, archive.namelist())) == [whole[name] for name in pages[1:]]


def test_no_picture_of_an_earlier_reading_passes_for_a_current_one(batch, scans, out):
    (scans / "b.pdf").write_bytes(numbered_pdf(3))
    batch("--format=overlay")
    batch("--format=overlay", "--pages=2-")
    assert sorted(outputs(out)) == ["b.pdf.overlay-0002.png", "b.pdf.overlay-0003.png"]
    (scans / "b.pdf").write_bytes(numbered_pdf(1))
    batch()
    assert sorted(outputs(out)) == ["b.pdf.overlay-0002.png.stale", "b.pdf.overlay-0003.png.stale", "b.pdf.txt"]
    batch("--format=overlay")
    assert sorted(outputs(out)) == ["b.pdf.overlay.png", "b.pdf.txt"]
    assert counts(batch("--format=overlay")) == (0, 1, 0)


def test_a_file_whose_pictures_were_not_all_written_is_not_done(batch, scans, out):
    (scans / "b.pdf").write_bytes(numbered_pdf(3))
    (in_the_way := out / "b.pdf.overlay-0002.png").mkdir(parents=True)
    assert "cannot be written" in batch("--format=overlay", status=1)
    assert list(outputs(out)) == ["b.pdf.overlay-0001.png"]
    in_the_way.rmdir()
    assert counts(batch("--format=overlay")) == (1, 0, 0)
    assert len(outputs(out)) == 3


def test_pictures_beside_the_inputs_are_not_read_and_overwrite_none(batch, scans):
    (scans / "a.png").write_bytes(picture("Total"))
    batch("--format=overlay", out="scans")
    assert counts(batch("--format=overlay", out="scans")) == (0, 1, 0)
    (scans / "b.png").write_bytes(picture("Other"))
    (scans / "b.png.overlay.png").write_bytes(own := picture("Mine"))
    assert "would overwrite the input" in batch("--format=overlay", out="scans", status=1)
    assert (scans / "b.png.overlay.png").read_bytes() == own


def test_only_one_file_is_printed_and_not_to_a_terminal(read, scans):
    class Terminal(io.BytesIO):
        def isatty(self):
            return True

    for name in ("a.png", "b.png"):
        (scans / name).write_bytes(picture("Total"))
    assert "add --out DIR" in read("scans", "--format=overlay", status=2)
    with pytest.raises(ConfigError, match="cannot be printed to a terminal"):
        StreamWriter(Terminal(), [format_named("overlay")])
