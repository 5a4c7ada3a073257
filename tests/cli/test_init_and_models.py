import json
import shutil

import pytest
import yaml

from ocrserve.repository.authoring.presets import preset_manifest
from ocrserve.repository.folders import scan
from tests.support.commands import ocrserve
from tests.support.editing import copy_version, truncate
from tests.support.hub import REC
from tests.support.pictures import SAMPLE, SAMPLE_LINES

DET_DESCRIPTION = """
PreProcess:
  transform_ops:
  - DetResizeForTest: null
  - NormalizeImage: {mean: [0.5, 0.5, 0.5], std: [0.5, 0.5, 0.5], order: hwc, scale: 1./255.}
PostProcess: {name: DBPostProcess, thresh: 0.3, box_thresh: 0.6, unclip_ratio: 1.5, max_candidates: 1000}
"""


def test_another_export_reads_the_same_with_the_same_tuning(other_export, pristine, tmp_path):
    ocrserve("init", ".", "--det", other_export.det, "--rec", other_export.rec, cwd=tmp_path)
    assert ocrserve("read", SAMPLE, "--repository", tmp_path).stdout.splitlines() == SAMPLE_LINES
    ours, theirs = (ocrserve("models", "list", "--repository", root).stdout for root in (pristine, tmp_path))
    assert ours == theirs


def test_the_hubs_own_recogniser_needs_the_description_beside_it(hub_files, weights, tmp_path):
    (tmp_path / "rec.onnx").write_bytes(hub_files[f"{REC}/inference.onnx"])
    det = shutil.copy(weights.det, tmp_path)
    command = ["init", tmp_path / "models", "--det", det, "--rec", tmp_path / "rec.onnx"]
    assert "inference.yml" in ocrserve(*command, status=1).stderr
    assert not (tmp_path / "models").exists()

    (tmp_path / "inference.yml").write_bytes(hub_files[f"{REC}/inference.yml"])
    assert "not used for det" in ocrserve(*command).stderr
    assert ocrserve("read", SAMPLE, "--repository", tmp_path / "models").stdout.splitlines() == SAMPLE_LINES


def test_a_detectors_description_sets_its_parameters(weights, tmp_path):
    (tmp_path / "inference.yml").write_text(DET_DESCRIPTION)
    ocrserve("init", tmp_path / "models", "--det", shutil.copy(weights.det, tmp_path))
    manifest = yaml.safe_load((tmp_path / "models/det/1/model.yaml").read_text())
    assert (manifest["std"], manifest["box_thresh"], manifest["max_candidates"]) == ([0.5] * 3, 0.6, 1000)


def test_a_preset_gives_the_networks_that_no_file_replaces(tiny_weights, tmp_path):
    ocrserve("init", tmp_path, "--preset", "tiny", "--det", tiny_weights.det)
    models = scan(tmp_path)
    assert models["rec"].manifest(1) == preset_manifest("tiny", "rec")
    assert models["det"].manifest(1).weights != preset_manifest("tiny", "det").weights


def test_init_refuses_wrong_files_and_a_folder_in_use(weights, repository, tmp_path):
    target = tmp_path / "new"
    assert "not a detector" in ocrserve("init", target, "--det", weights.rec, status=1).stderr
    assert f"{SAMPLE}: it is not a whole ONNX" in ocrserve("init", target, "--rec", SAMPLE, status=1).stderr
    assert "no file gone.onnx" in ocrserve("init", target, "--rec", "gone.onnx", status=2).stderr
    assert not target.exists()
    assert "models add" in ocrserve("init", repository, status=2).stderr


def test_an_added_file_or_preset_is_the_next_version(repository, other_export, hub, monkeypatch):
    monkeypatch.setenv("OCRSERVE_REPOSITORY", str(repository))
    assert ocrserve("models", "add", "rec", other_export.rec).stdout == f"{repository}/rec/2\n"
    assert ocrserve("models", "add", "rec", "small").stdout == f"{repository}/rec/3\n"
    assert json.loads(ocrserve("read", SAMPLE, "--format", "json").stdout)["models"]["rec"] == "3"
    rows = [row.split()[:3] for row in ocrserve("models", "list").stdout.splitlines() if row.startswith("rec ")]
    assert rows == [["rec", "1", "standby"], ["rec", "2", "standby"], ["rec", "3", "live"]]


@pytest.mark.parametrize(
    ("name", "source", "status", "message"),
    [
        ("rec", "tiny", 1, "404"),
        ("rec", SAMPLE, 1, "ONNX"),
        ("rec", "big", 2, "medium"),
        ("sys", "small", 2, "det, rec"),
    ],
)
def test_a_failed_add_leaves_no_version(repository, hub, name, source, status, message):
    assert message in ocrserve("models", "add", name, source, "--repository", repository, status=status).stderr
    assert {path.name for path in (repository / name).iterdir()} - {".lock"} == {"1", "config.yaml"}


def test_check_finds_a_broken_version_even_outside_the_policy(tiny, tmp_path):
    repository = shutil.copytree(tiny, tmp_path / "models")
    assert "no faults" in ocrserve("models", "check", "--repository", repository).stdout
    copy_version(repository, "det", 2)
    truncate(repository / "det/1/model.onnx")
    assert "det/1/model.yaml" in ocrserve("models", "check", "--repository", repository, status=1).stderr
    (repository / "sys/config.yaml").write_text("tusk: sys")
    assert "tusk" in ocrserve("models", "check", "--repository", repository, status=2).stderr
