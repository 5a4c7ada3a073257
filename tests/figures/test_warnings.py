"""A page's warning reaches every way of asking, and changes no status."""

import base64
import io
import json

import httpx
import numpy as np
import pytest
import tritonclient.grpc as triton
from PIL import Image

from ocrserve.outputs.overlay import WARNING_COLOUR
from ocrserve_client import Client
from tests.support.batches import counts
from tests.support.commands import ocrserve
from tests.support.pictures import page, pdf, with_damaged_image

WHOLE = pdf(page("One"), page("Two"))
DAMAGED = with_damaged_image(WHOLE, 2)


@pytest.fixture
def scans(slim, tmp_path, monkeypatch):
    """With real weights, as `tiny` leaves writing unread, which is warned of too."""
    monkeypatch.setenv("OCRSERVE_REPOSITORY", str(slim))
    (folder := tmp_path / "scans").mkdir()
    (folder / "whole.pdf").write_bytes(WHOLE)
    (folder / "damaged.pdf").write_bytes(DAMAGED)
    return folder


def test_stderr_names_the_file_the_kind_and_the_page(scans):
    done = ocrserve("read", scans)
    assert "damaged.pdf: damaged_page: 1 on page 2." in done.stderr
    assert "whole.pdf" not in done.stderr
    assert "damaged_page" not in done.stdout


def test_a_summary_counts_them_also_for_files_that_are_already_done(scans, tmp_path):
    for done in ((2, 0, 0), (0, 2, 0)):
        stderr = ocrserve("read", scans, "--out", tmp_path / "out").stderr
        assert counts(stderr) == done
        assert "Files with warnings: 1 (1 damaged_page" in stderr
        assert "--redo" not in stderr


def test_results_from_before_there_were_warnings_stay_done_until_redo(scans, tmp_path):
    command = "read", scans, "--out", (out := tmp_path / "out")
    ocrserve(*command)
    header, *entries = map(json.loads, (ledger := out / ".ocrserve/state.jsonl").read_text().splitlines())
    earlier = [header, *({key: value for key, value in entry.items() if key != "warnings"} for entry in entries)]
    ledger.write_text("".join(f"{json.dumps(entry)}\n" for entry in earlier))
    (out / "whole.pdf.txt").write_text("Wrong")
    # Writing a further format does not vouch for the old one.
    assert counts(ocrserve(*command, "--format=txt,json").stderr) == (2, 0, 0)
    stderr = ocrserve(*command).stderr
    assert (counts(stderr), "2 of the files already done" in stderr, "--redo" in stderr) == ((0, 2, 0), True, True)
    assert (out / "whole.pdf.txt").read_text() == "Wrong"
    assert counts(ocrserve(*command, "--redo").stderr) == (2, 0, 0)
    assert (out / "whole.pdf.txt").read_text() != "Wrong"
    assert "--redo" not in ocrserve(*command).stderr


def test_the_overlay_marks_them(scans, tmp_path):
    ocrserve("read", scans / "damaged.pdf", "--format=overlay", "--out", tmp_path)
    pictures = [np.asarray(Image.open(path)) for path in sorted(tmp_path.glob("*.png"))]
    assert [bool((picture == WARNING_COLOUR).all(axis=2).any()) for picture in pictures] == [False, True]


def test_kserve_has_them_in_the_document(server):
    with Client(server.url) as client:
        assert [[w.kind for w in read.warnings] for read in client.read(DAMAGED).pages] == [[], ["damaged_page"]]


def test_a_reply_without_the_document_has_them_as_a_parameter(lite_server):
    image = triton.InferInput("image", [1], "BYTES")
    image.set_data_from_numpy(np.array([DAMAGED], object))
    with triton.InferenceServerClient(lite_server.grpc) as client:
        reply = client.infer("sys", [image], outputs=[triton.InferRequestedOutput("texts")]).get_response()
    assert reply.parameters["warning"].string_param.startswith("damaged_page: 1 on page 2.")


@pytest.mark.parametrize("route", ["/sys", "/ser", "/ocr", "/read?format=txt", "/read?format=overlay"])
def test_the_app_routes_have_them(lite_server, route):
    paddlex = {"json": {"file": base64.b64encode(DAMAGED).decode(), "fileType": 0}}
    sent = paddlex if route == "/ocr" else {"files": {"file": io.BytesIO(DAMAGED)}}
    reply = httpx.post(f"{lite_server.app}{route}", timeout=60, **sent)
    assert (reply.status_code, reply.headers["OCRServe-Warning"][:26]) == (200, "damaged_page: 1 on page 2.")
    if "format" not in route:
        assert [(warning["kind"], warning["page"]) for warning in reply.json()["warnings"]] == [("damaged_page", 2)]
