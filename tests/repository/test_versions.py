import shutil

import pytest

from ocrserve.errors import ModelError
from ocrserve.repository.loading.loader import Loader
from ocrserve.repository.loading.states import version_states
from tests.support.editing import copy_version, edit, truncate


@pytest.fixture
def root(tiny, tmp_path):
    return shutil.copytree(tiny, tmp_path / "models")


@pytest.fixture
def load(root, reference):
    return lambda *names: Loader(root, reference, None).snapshot(names or None)


@pytest.mark.parametrize(
    ("policy", "served"),
    [
        (None, [10]),
        ({"latest": {"num_versions": 2}}, [2, 10]),
        ({"all": {}}, [1, 2, 10]),
        ({"specific": {"versions": [1, 2]}}, [1, 2]),
    ],
)
def test_the_policy_chooses_versions_and_the_pipeline_takes_the_highest(root, load, policy, served):
    copy_version(root, "det", 2)
    copy_version(root, "det", 10)
    if policy:
        edit(root / "det" / "config.yaml", version_policy=policy)
    snapshot = load()
    assert sorted(snapshot.live["det"]) == served
    assert snapshot.model("sys").versions_used == {"sys": 1, "det": served[-1], "rec": 1}


def test_one_new_recogniser_moves_every_bucket_but_not_a_pinned_pipeline(root, load):
    copy_version(root, "rec", 2)
    shutil.copytree(root / "sys", root / "audited")
    edit(root / "audited" / "1" / "model.yaml", rec={"model": "rec", "version": 1})
    snapshot = load()
    used = {name: snapshot.model(name).versions_used.get("rec") for name in snapshot.live}
    assert (used.pop("audited"), used.pop("det")) == (1, None)
    assert set(used.values()) == {2}


def cut_without_a_hash(folder, _):
    truncate(folder / "model.onnx")
    edit(folder / "model.yaml", weights={"file": "model.onnx"})


def detector_in_its_place(folder, weights):
    edit(folder / "model.yaml", weights={"file": str(weights.det)})


def foreign_dictionary(folder, _):
    (folder / "inference.yml").write_text("PostProcess: {name: CTCLabelDecode, character_dict: [0, ~, =]}")
    edit(folder / "model.yaml", dictionary={"file": "inference.yml"})


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda folder, _: truncate(folder / "model.onnx"), "half copied"),
        (lambda folder, _: (folder / "model.yaml").unlink(), "missing"),
        (cut_without_a_hash, "not a whole ONNX model"),
        (detector_in_its_place, "not a recogniser"),
        (foreign_dictionary, "10 entries, but this one has 3"),
    ],
)
def test_a_broken_version_leaves_the_old_one_live_and_shows_its_reason(root, load, tiny_weights, damage, reason):
    damage(copy_version(root, "rec", 2), tiny_weights)
    snapshot = load()
    snapshot.require_live()
    assert snapshot.model("sys").versions_used["rec"] == 1
    (failed,) = (state for state in version_states(snapshot) if state.state != "live")
    assert (failed.name, failed.version, failed.state) == ("rec", 2, "failed")
    assert reason in failed.detail


def test_without_any_good_version_only_the_root_cause_is_raised(root, load):
    truncate(root / "rec" / "1" / "model.onnx")
    with pytest.raises(ModelError, match="sha256") as raised:
        load().require_live()
    assert len(str(raised.value).splitlines()) == 1
    load("det").require_live()


def test_a_folder_adds_a_bucket_on_the_devices_that_it_names(root, load):
    for width, devices in ((4000, ["reference"]), (4800, ["cuda"])):
        shutil.copytree(root / "rec_320", root / f"rec_{width}")
        edit(root / f"rec_{width}" / "config.yaml", devices=devices)
    assert load("rec").model("rec").pipeline.recogniser.network.shapes[-2:] == [(48, 320), (48, 4000)]


def test_a_manifest_can_lower_the_lines(repository, cpu):
    edit(repository / "rec" / "1" / "model.yaml", tuning={"line_height": 32, "draft_height": 0})
    model = Loader(repository, cpu, None).snapshot(["rec"]).model("rec")
    assert {height for height, _ in model.pipeline.recogniser.network.shapes} == {32}


@pytest.mark.parametrize(("keys", "thresh"), [({}, 0.3), ({"tuning": "off"}, 0.2), ({"thresh": 0.2}, 0.2)])
def test_the_detector_is_tuned_unless_its_manifest_says_otherwise(repository, cpu, keys, thresh):
    edit(repository / "det/1/model.yaml", **keys)
    assert Loader(repository, cpu, None).snapshot(["det"]).model("det").pipeline.detector.boxes.thresh == thresh


@pytest.mark.parametrize("keys", [{}, {"int8": False}, {"tuning": "off"}, {"mean": [0.4, 0.4, 0.4]}])
def test_the_detector_has_int8_only_as_it_was_calibrated(repository, cpu, keys):
    edit(repository / "det/1/model.yaml", **keys)
    note = Loader(repository, cpu, None).snapshot(["det"]).model("det").note
    assert note.endswith(", INT8" if cpu.gains_from_int8 and not keys else ", no INT8")
