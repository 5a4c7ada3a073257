import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support.batches import outputs
from tests.support.commands import ocrserve
from tests.support.editing import copy_version, truncate
from tests.support.pictures import SAMPLE, SAMPLE_LINES, bad_files, encoded, line, page, pdf


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(pristine, tmp_path, monkeypatch):
    monkeypatch.setenv("OCRSERVE_REPOSITORY", str(pristine))
    monkeypatch.chdir(tmp_path)


def test_txt_separates_pages_and_files_with_a_form_feed(tmp_path):
    (tmp_path / "two.pdf").write_bytes(pdf(page("First"), page(), page("Third", "and last")))
    assert (
        ocrserve("read", "two.pdf", SAMPLE).stdout == "First\n\f\fThird\nand last\n\f" + "\n".join(SAMPLE_LINES) + "\n"
    )


def test_json_is_one_document_a_line(tmp_path):
    (tmp_path / "two.pdf").write_bytes(pdf(page("First"), page("Total 12.50")))
    (tmp_path / "blank.pdf").write_bytes(pdf(page(), page()))
    output = ocrserve("read", "two.pdf", "blank.pdf", "--format", "json", "--pages", "2", "--dpi", "100").stdout
    document, blank = map(json.loads, output.splitlines())
    assert (document["source"], document["device"]) == ("two.pdf", "cpu")
    assert document["models"] == {"sys": "1", "det": "1", "rec": "1"}
    assert document["time_profile"].keys() >= {"decode", "det", "rec", "order", "all"}
    (only,) = document["pages"]
    (found,) = only.pop("lines")
    assert only == {"page": 2, "width": 320, "height": 160, "rotation": 0, "text": "Total 12.50", "warnings": []}
    assert found["score"] > 0.9
    assert found["box"][0] == pytest.approx([20, 17], abs=6)
    assert [word["text"] for word in found["words"]] == ["Total", "12.50"]
    assert (blank["pages"][0]["text"], blank["pages"][0]["lines"]) == ("", [])


def test_a_folder_is_mirrored_and_bad_files_cost_only_themselves(tmp_path):
    scans = tmp_path / "scans"
    (scans / "März").mkdir(parents=True)
    shutil.copy(SAMPLE, scans / "März" / "发票.PNG")
    shutil.copy(SAMPLE, scans / "no extension")
    (scans / "notes.txt").write_text("not a scan")
    for name, (content, _) in bad_files().items():
        (scans / name).write_bytes(content)

    done = ocrserve("read", "scans", SAMPLE, "gone.png", "--out", "out", "--format", "txt,json", status=1)

    assert set(outputs(tmp_path / "out")) == {
        f"{n}.{kind}" for n in ("März/发票.PNG", "no extension", "sample.png") for kind in ("txt", "json")
    }
    assert (tmp_path / "out/März/发票.PNG.txt").read_text("utf-8").splitlines() == SAMPLE_LINES
    for name, (_, cause) in bad_files().items():
        assert any(f"scans/{name}: " in message and cause in message for message in done.stderr.splitlines())
    assert "gone.png: No such file" in done.stderr
    assert "Skipped, as hidden, unfinished or not documents: scans/notes.txt" in done.stderr
    assert done.stdout == ""


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS allows only UTF-8 names")
def test_strange_names_stay_text(tmp_path):
    name = os.fsdecode(b"caf\xe9.png")
    shutil.copy(SAMPLE, tmp_path / name)
    (tmp_path / "\x1b[2J.png").touch()
    done = ocrserve("read", ".", "--format", "json", status=1)
    assert json.loads(done.stdout)["source"] == name
    assert "\\x1b[2J.png" in done.stderr


def test_det_and_rec_run_alone(tmp_path):
    (tmp_path / "line.png").write_bytes(encoded(line("Sort code 20-45-77")))
    assert ocrserve("read", "line.png", "--task", "rec").stdout == "Sort code 20-45-77\n"
    assert (
        len(json.loads(ocrserve("read", SAMPLE, "--task", "det", "--format", "json").stdout)["pages"][0]["lines"]) == 3
    )


def test_a_flag_beats_its_variable(monkeypatch):
    monkeypatch.setenv("OCRSERVE_DEVICE", "reference")
    monkeypatch.setenv("OCRSERVE_FORMAT", "json")
    assert json.loads(ocrserve("read", SAMPLE).stdout)["device"] == "reference"
    assert json.loads(ocrserve("read", SAMPLE, "--device", "cpu").stdout)["device"] == "cpu"


def test_falling_back_to_an_older_version_is_said_aloud(repository):
    truncate(copy_version(repository, "rec", 2) / "model.onnx")
    done = ocrserve("read", SAMPLE, "--repository", repository)
    assert done.stdout.splitlines() == SAMPLE_LINES
    assert "warning: rec 2 is not in use" in done.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--format", "docx"], "txt, json"),
        (["--format", "txt,json"], "--out"),
        (["--pages", "last"], "1-3,7"),
        (["--dpi", "nan"], "dpi"),
        (["--threads", "0"], "--threads"),
        (["--device", "tpu"], "cpu"),
        (["--task", "sis"], "sys"),
        (["--repository", "nowhere"], "ocrserve init"),
        (["elsewhere/sample.png", "--out", "out"], "both be written"),
    ],
)
def test_wrong_usage_exits_with_2(options, message):
    assert message in ocrserve("read", SAMPLE, *options, status=2).stderr


def test_help_imports_nothing_heavy():
    code = "import sys, ocrserve.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "cv2", "openvino", "onnx", "grpc", "pydantic", "httpx"} & set(loaded)
    assert "serve" in ocrserve("--help").stdout
