"""A PDF of several pieces, turned upright, through each door that writes one."""

import io

import httpx
import numpy as np
import pikepdf
import pytest
from PIL import Image

from ocrserve.outputs.pdf import PIECE_BYTES
from tests.support.commands import ocrserve
from tests.support.outputs import pdfium_text
from tests.support.pictures import page, pdf


@pytest.fixture(scope="module")
def scan():
    """Upside down, and filled up with a picture that is not drawn."""
    with pikepdf.open(io.BytesIO(pdf(page("Harbour Books").transpose(Image.Transpose.ROTATE_180)))) as document:
        keys = {"Width": 2048, "Height": PIECE_BYTES // 1024, "BitsPerComponent": 8}
        filler = document.make_stream(np.random.default_rng(0).bytes(2 * PIECE_BYTES), **keys)
        filler.Subtype, filler.ColorSpace = pikepdf.Name.Image, pikepdf.Name.DeviceGray
        document.pages[0].Resources.XObject.Filler = filler
        document.save(buffer := io.BytesIO())
    return buffer.getvalue()


def assert_whole_and_upright(content):
    assert len(content) > 2 * PIECE_BYTES
    assert pdfium_text(content).split() == ["Harbour", "Books"]
    with pikepdf.open(io.BytesIO(content), attempt_recovery=False) as document:
        assert document.pages[0].Rotate == 180


def test_the_routes(scan, lite_server):
    with httpx.Client(base_url=lite_server.app, timeout=60) as app:
        assert_whole_and_upright(app.post("/read?format=pdfa&upright=true", files={"file": scan}).content)
        files = {"file": scan, "document": app.post("/read", files={"file": scan}).content}
        assert_whole_and_upright(app.post("/searchable", files=files, data={"upright": "on"}).content)


def test_a_batch_on_a_server(scan, lite_server, tmp_path):
    (path := tmp_path / "scan.pdf").write_bytes(scan)
    done = ocrserve(
        "read", path, "--server", lite_server.app, "--format=pdf,pdfa", "--upright", "--out", tmp_path / "o"
    )
    assert "unknown_option" not in done.stderr
    for name in ("scan.pdf.pdf", "scan.pdf.pdfa.pdf"):
        assert_whole_and_upright((tmp_path / "o" / name).read_bytes())
