import re
import shutil

import pytest

from ocrserve.errors import ConfigError
from ocrserve.repository.authoring.creating import TEMPLATE
from ocrserve.repository.authoring.presets import preset_manifest
from ocrserve.repository.folders import read_folder, scan
from ocrserve.repository.loading.loader import Loader

WEIGHTS = "weights: {file: model.onnx}\n"


@pytest.fixture
def repository(tiny, tmp_path):
    return shutil.copytree(tiny, tmp_path / "models")


@pytest.mark.parametrize(
    ("file", "content", "key", "remedy"),
    [
        ("det/config.yaml", "max_batchsize: 8", "max_batchsize", "max_batch_size"),
        ("det/config.yaml", "max_batch_size: many", "max_batch_size", "valid integer"),
        ("det/config.yaml", "", "empty", "Restore it"),
        ("det/config.yaml", "\ufeff---\n# format: 1\n", "empty", "Restore it"),
        ("det/1/hold.yaml", "", "version", "models promote det 1"),
        ("det/1/hold.yaml", "{format: 2, version: 1, state: staged}", "format", "Upgrade"),
        ("det/config.yaml", "format: 2", "format", "Upgrade"),
        ("det/config.yaml", "name: other", "name", "Remove the key"),
        ("det/config.yaml", "task: det\ntask: rec", "task", "Keep one"),
        ("det/config.yaml", "version_policy:\n\tall: {}", "line 2", "indent with spaces"),
        ("det/config.yaml", "version_policy: all", "version_policy", "latest, all, specific"),
        ("det/config.yaml", "version_policy: {all: {}, latest: {}}", "version_policy", "exactly one"),
        ("det/config.yaml", "version_policy: {latest: {num: 2}}", "version_policy.latest.num", "num_versions"),
        ("det/config.yaml", "version_policy: {specific: {versions: [7]}}", "specific.versions", "Add it"),
        ("det/config.yaml", "instance_group: [{cout: 2}]", "instance_group.0.cout", "count"),
        ("det/1/model.yaml", "", "weights", "Add it"),
        ("det/1/model.yaml", WEIGHTS + "thresh: 20", "thresh", "less than or equal to 1"),
        ("det/1/model.yaml", "weights: {file: gone.onnx}", "weights.file", "Put the file there"),
        ("det/1/model.yaml", "weights: {file: model.onnx, sha256: abc}", "weights.sha256", "sha256sum"),
        ("det/1/model.yaml", f"weights: {{file: model.onnx, sha256: {'a' * 64}}}", "weights.sha256", "new hash"),
        ("rec/1/model.yaml", WEIGHTS + "tuning: fast", "tuning", "auto, off"),
        ("rec/1/model.yaml", WEIGHTS + "tuning: {hight: 32}", "tuning.hight", "line_height"),
        ("rec_320/1/model.yaml", "weights: {model: det}", "weights.model", "Name one of: rec"),
        ("sys/1/model.yaml", "det: {model: sys}\nrec: {model: rec}", "det.model", "Name one of: det"),
        ("sys/1/model.yaml", "det: {model: det}\nrec: {model: rec, version: 4}", "rec.version", "-1"),
    ],
)
def test_a_mistake_is_reported_with_file_key_and_remedy(repository, reference, file, content, key, remedy):
    (repository / file).write_text(content)
    snapshot = Loader(repository, reference, None).snapshot([file.partition("/")[0]])
    (failure,) = snapshot.failures
    assert re.match(f"{re.escape(str(repository / file))}: .*{key}.*{remedy}", str(failure.error))


@pytest.mark.parametrize(
    "content",
    [
        b"version_policy: {all: {}}",
        b"\xef\xbb\xbfversion_policy:\r\n  all:\r\n",
        "---\n# \u5168\u90e8\nversion_policy:\n    all: { }  \n\n".encode("utf-16"),
        b'{"name": "rec", "version_policy": {"all": {}}, "max_batch_size": "8", "dynamic_batching": null}',
    ],
)
def test_a_config_reads_the_same_however_it_is_saved(tmp_path, content):
    (tmp_path / "rec").mkdir()
    (tmp_path / "rec" / "config.yaml").write_bytes(content)
    folder = read_folder(tmp_path / "rec")
    assert folder.task == "rec"
    assert folder.config.version_policy.all is not None


def test_foreign_folders_are_ignored(repository):
    before = list(scan(repository))
    for name in (".git/1", "__MACOSX/1", "lost+found", "rec/0", "rec/02", "rec/2.bak", "rec/-3", "rec/.part"):
        (repository / name).mkdir(parents=True)
    (repository / "rec" / "5").touch()
    assert list(scan(repository)) == before
    assert scan(repository)["rec"].versions == (1,)


def test_a_bucket_needs_a_usable_width(repository):
    shutil.copytree(repository / "rec_320", repository / "rec_333")
    assert "multiple of 8" in str(scan(repository)["rec_333"])


def test_a_models_own_folder_is_not_taken_for_a_repository(repository):
    with pytest.raises(ConfigError, match="holds det/, rec/"):
        scan(repository / "rec")


@pytest.mark.parametrize("task", ["det", "rec"])
def test_the_default_repository_is_the_small_preset(task):
    assert scan(TEMPLATE)[task].manifest(1) == preset_manifest("small", task)
