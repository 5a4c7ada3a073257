import json
import re
import shutil

import pytest
import yaml

from ocrserve.repository.authoring.creating import TEMPLATE
from ocrserve.repository.identity import Identities
from ocrserve.repository.loading.loader import Loader
from tests.support.commands import ocrserve
from tests.support.editing import copy_version, edit, reverse_digits, truncate
from tests.support.pictures import SAMPLE


@pytest.fixture
def root(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("OCRSERVE_REPOSITORY", str(tmp_path / "models"))
    monkeypatch.setenv("OCRSERVE_DEVICE", "reference")
    return shutil.copytree(tiny, tmp_path / "models")


@pytest.fixture
def add(tiny_weights):
    return lambda name, *more, **settings: ocrserve(
        "models", "add", name, getattr(tiny_weights, name), *more, **settings
    )


@pytest.fixture
def served(root, reference):
    """The version of rec that every pipeline and bucket uses, and all that answer by name."""

    def look():
        snapshot = Loader(root, reference, None).snapshot()
        (default,) = {snapshot.model(name).versions_used["rec"] for name in ("rec", "sys", "rec_320")}
        return default, sorted(snapshot.served("rec"))

    return look


def states():
    return re.findall(r"^rec +\d+ +(rolled back|\w+)", ocrserve("models", "list").stdout, re.MULTILINE)


def test_a_version_is_staged_promoted_and_rolled_back(root, add, served):
    assert "rec 2 is staged, and rec 1 stays live" in add("rec", "--stage").stderr
    assert (served(), states()) == ((1, [1, 2]), ["live", "staged"])
    assert json.loads(ocrserve("read", SAMPLE, "--format=json").stdout)["models"]["rec"] == "1"
    assert ocrserve("models", "promote", "rec").stdout == "rec 2 is live.\n"
    assert served() == (2, [2])
    assert ocrserve("models", "rollback", "rec").stdout == "rec 1 is live.\nrec 2 is rolled back.\n"
    assert (served(), states()) == ((1, [1]), ["live", "rolled back"])
    assert Identities(root).versions("sys")["rec"] == 1
    assert "no earlier version" in ocrserve("models", "rollback", "rec", status=2).stderr
    assert "promote rec VERSION" in ocrserve("models", "promote", "rec", status=2).stderr
    ocrserve("models", "promote", "rec", 2)
    assert served() == (2, [2])


def test_a_plain_add_or_copy_goes_live_after_a_rollback(root, add, served):
    copy_version(root, "rec", 2)
    ocrserve("models", "rollback", "rec")
    shutil.copytree(root / "rec/2", root / "rec/3")
    assert served()[0] == 3
    for version in ("2", "3"):
        shutil.rmtree(root / "rec" / version)
    copy_version(root, "rec", 2)
    assert served()[0] == 2
    assert "rec 3 is live" in add("rec").stderr
    assert ocrserve("models", "promote", "rec", 1).stdout.count("rolled back") == 2
    assert served() == (1, [1])


def test_a_number_is_never_used_twice(root, add):
    add("rec")
    shutil.rmtree(root / "rec/2")
    copy_version(root, "rec", 7)
    ocrserve("models", "rollback", "rec")
    shutil.rmtree(root / "rec/7")
    assert add("rec").stdout == f"{root}/rec/8\n"
    for version in (1, 2, 3):
        assert ocrserve("models", "add", "ser", "default").stdout == f"{root}/ser/{version}\n"
        shutil.rmtree(root / f"ser/{version}")


def test_versions_that_do_not_load_are_refused_or_passed_over(root, add, served):
    for version in (2, 3, 4):
        copy_version(root, "rec", version)
    add("rec", "--stage")
    for version in (2, 4, 5):
        truncate(root / f"rec/{version}/model.onnx")
    assert "half copied" in ocrserve("models", "promote", "rec", status=1).stderr
    assert served() == (3, [3])
    ocrserve("models", "rollback", "rec")
    assert served() == (1, [1])
    assert "no folder" in ocrserve("models", "promote", "rec", 9, status=2).stderr
    assert "no model 'reg'" in ocrserve("models", "rollback", "reg", status=2).stderr


def test_a_version_policy_still_says_what_may_serve(root, add, served):
    edit(root / "rec/config.yaml", version_policy={"specific": {"versions": [1]}})
    assert "rec 1 stays live. For it to go live, put it in the version_policy" in add("rec").stderr
    assert "Put 2 there first" in ocrserve("models", "promote", "rec", 2, status=2).stderr
    edit(root / "rec/config.yaml", version_policy={"all": {}})
    ocrserve("models", "rollback", "rec")
    assert served() == (1, [1, 2])


def test_a_staged_version_stays_out_if_its_mark_is_damaged(root, add, served):
    add("rec", "--stage")
    (root / "rec/2/hold.yaml").write_bytes(b"")
    assert (served(), states()) == ((1, [1]), ["live", "failed"])
    ocrserve("models", "promote", "rec", 2)
    assert served()[0] == 2


@pytest.mark.parametrize(
    ("name", "written", "kept"),
    [
        ("det", "tuning: off\nlong_side: 1280\nthresh: 0.2", {"tuning": "off", "long_side": 1280, "thresh": 0.2}),
        ("rec", "tuning: off", {"tuning": "off"}),
        ("rec", "tuning: {squeeze: 0.9}", {"tuning": {"squeeze": 0.9}}),
    ],
)
def test_an_added_version_keeps_the_settings(root, add, name, written, kept):
    def settings(version):
        keys = yaml.safe_load((root / f"{name}/{version}/model.yaml").read_text())
        return {key: value for key, value in keys.items() if key not in ("format", "weights")}

    (root / name / "1/model.yaml").write_text(f"weights: {{file: model.onnx}}\n{written}")
    assert f"Keeping the settings of {name} 1: tuning" in add(name).stderr
    ocrserve("models", "add", name, "small", "--offline")
    add(name, "--no-keep-settings")
    assert (settings(2), settings(4)) == (kept, {"tuning": "auto"})
    assert settings(3).items() >= kept.items()


def test_what_belongs_to_other_weights_is_not_kept(root):
    shutil.rmtree(root / "det/1")
    ocrserve("models", "add", "det", "tiny", "--offline")
    edit(root / "det/1/model.yaml", mean=[0.4, 0.4, 0.4], long_side=640)
    assert "Not kept from det 1" in ocrserve("models", "add", "det", "small", "--offline").stderr
    stock, added = (
        yaml.safe_load(path.read_text()) for path in (TEMPLATE / "det/1/model.yaml", root / "det/2/model.yaml")
    )
    assert added == stock | {"long_side": 640}


def test_a_digest_follows_the_content_and_not_the_number(root, reference):
    def digest():
        model = Loader(root, reference, None).snapshot(["sys"]).model("sys")
        assert model.digests_used == Identities(root).digests(model.versions_used)
        return model.digests_used["rec"]

    first = digest()
    second = copy_version(root, "rec", 2)
    edit(second / "model.yaml", weights={"file": "model.onnx"})
    assert digest() == first
    edit(second / "model.yaml", tuning="off")
    untuned = digest()
    reverse_digits(second)
    assert len({first, untuned, digest()}) == 3
