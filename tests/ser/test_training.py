import json
import random
import shutil

import httpx
import numpy as np
import onnxruntime
import pytest
import yaml

from ocrserve.devices.selection import Start
from ocrserve.devices.settings import Mode
from ocrserve.engines.openvino.heads import Heads
from ocrserve.errors import InputError
from ocrserve.repository.authoring.ser_versions import find_ser, version_in_use
from ocrserve.ser.labelling import Labelled, Schema
from ocrserve.ser.steps import table
from ocrserve.training import commands as running
from ocrserve.training.export import to_onnx
from ocrserve.training.fitting import Fitted
from ocrserve.training.label_files import read_labels
from ocrserve.training.learners import Effort, Forest, Growth, Lexicon
from ocrserve.training.pages import held_out
from ocrserve.training.scoring import from_segments, scores
from tests.support.commands import Server, eventually, ocrserve
from tests.support.forms import slip, write_questions, write_slips

pytestmark = pytest.mark.usefixtures("loaded_once")


@pytest.fixture
def root(slim, tmp_path):
    return shutil.copytree(slim, tmp_path / "models")


def train(root, data, name="ser", seed=0, force=False):
    return running.train([data], Start(Mode("cpu", "option"), root, 1, None), name, 0.2, seed, force, lambda *_: None)


def test_own_labels_go_live_in_a_running_server(root, tmp_path):
    data = write_slips(tmp_path / "slips", 24)
    image, segments = slip(1000)
    image.save(page := tmp_path / "new.png")
    with Server(root) as server:
        done = ocrserve("train", "ser", data, "--repository", root, "--threads=1")
        assert "Training: 9/9" in done.stderr
        eventually(lambda: server.live("ser") == ["2"])
        text = httpx.post(f"{server.app}/read?task=ser&format=txt", files={"file": page.read_bytes()}).text
    assert text.splitlines() == [f"{field['key_cls']}: {field['transcription']}" for field in segments]
    manifest = yaml.safe_load((root / "ser/2/model.yaml").read_text())
    assert manifest["training"] == {
        "seed": 0,
        "pages": 20,
        "held_out": 4,
        "labels": ["other", "payee", "reference", "total"],
    }
    report = json.loads(ocrserve("eval", "ser", data, "--validation=0.15", "--repository", root).stdout)
    assert report["entity_f1"] == manifest["scores"]["slips"]["images"]["entity_f1"] > 0.8
    assert (report["version"], report["pages"], report["baseline"]["entity_f1"]) == ("2", 4, 0)


def test_a_worse_model_waits_until_it_is_asked_for(root, tmp_path):
    data = write_questions(tmp_path / "pages.jsonl", 10, ("key", "value"))
    first = train(root, data, "ser_own")
    assert (first["path"], first["merit"]) == (str(root / "ser_own/1"), 1)
    # The pages that are trained on lose their links, and those held out keep them.
    kept = {page.name for page in held_out(read_labels(data), 0.2)}
    pages = [json.loads(line) for line in data.read_text().splitlines()]
    for segment in (segment for page in pages if page["page"] not in kept for segment in page["segments"]):
        segment["linking"] = []
    data.write_text("\n".join(map(json.dumps, pages)))
    worse = ocrserve("train", "ser", data, "--model=ser_own", "--validation=0.2", "--threads=1", "--repository", root)
    assert "not live" in worse.stderr
    assert json.loads(worse.stdout)["path"] == str(root / "ser_own/candidate-1")
    assert version_in_use(find_ser(root, "ser_own"), None).number == 1
    assert train(root, data, "ser_own", force=True)["path"] == str(root / "ser_own/2")


def rewrite(data, change):
    pages = [json.loads(line) for line in data.read_text().splitlines()]
    data.write_text("\n".join(json.dumps(page | {"segments": list(map(change, page["segments"]))}) for page in pages))
    return data


def test_labels_without_links_do_not_displace_a_model_that_pairs(root, tmp_path, caplog):
    data = rewrite(write_questions(tmp_path / "pages.jsonl", 6), lambda segment: segment | {"linking": []})
    report = train(root, data)
    assert "No question is linked to an answer" in caplog.text
    assert (report["live"], report["path"]) == (False, str(root / "ser/candidate-1"))
    assert "cannot pair" in report["reason"]
    assert report["reason"].endswith(f"to {root / 'ser/2'}.")
    # The version in use loses nothing for the pairs that it finds.
    before = report["before"]["scores"]["pages.jsonl"]["given_text"]
    assert (before["pairs"], before["link_f1"], before["entity_f1"]) == (0, 0, report["before"]["merit"])


def test_a_version_that_the_policy_leaves_out_is_not_called_live(root, tmp_path):
    (root / "ser/config.yaml").write_text("version_policy: {specific: {versions: [1]}}")
    report = train(root, write_questions(tmp_path / "pages.jsonl", 6, ("key", "value")))
    assert (report["live"], report["path"]) == (False, str(root / "ser/2"))
    assert "version_policy" in report["reason"]


def test_pages_without_fields_are_not_held_out(tmp_path):
    data = write_questions(tmp_path / "pages.jsonl", 5)
    wanted = [page.name for page in held_out(read_labels(data), 0.2)]
    with data.open("a") as lines:
        lines.writelines(json.dumps({"page": f"blank{number}.png", "segments": []}) + "\n" for number in range(30))
    assert [page.name for page in held_out(read_labels(data), 0.2)] == wanted


def evaluate(root, data, given_text=True, share=None):
    return running.evaluate(data, Start(Mode("cpu", "option"), root, 1, None), "ser", given_text, share, lambda *_: 0)


def test_single_files_are_split_like_their_folder_beside_other_data(slim, tmp_path):
    (forms := tmp_path / "forms").mkdir()
    data = write_questions(tmp_path / "pages.jsonl", 10)
    for number, line in enumerate(data.read_text().splitlines()):
        (forms / f"{number}.json").write_text(json.dumps({"form": json.loads(line)["segments"]}))
    assert evaluate(slim, [*forms.iterdir(), data], share=0.2)["pages"] == 4


def test_a_misspelt_label_is_pointed_out(slim, tmp_path, caplog):
    evaluate(slim, [data := write_questions(tmp_path / "pages.jsonl", 5)])
    assert "rare label" not in caplog.text
    data.write_text(data.read_text().replace('"answer"', '"anwser"', 1))
    evaluate(slim, [data])
    assert "0.png: the rare label 'anwser' counts as one of its own. If it means 'answer'" in caplog.text


def test_an_image_that_was_scaled_after_labelling_is_pointed_out(slim, tmp_path, caplog):
    data = write_slips(tmp_path / "slips", 2)
    slip(1)[0].reduce(2).save(data / "1.png")
    evaluate(slim, [data], given_text=False)
    assert f"The boxes of 1 of 2 pages miss their image's text, as on {data / '1.png'}" in caplog.text


def test_the_seed_decides_the_weights(root, tmp_path):
    data = write_questions(tmp_path / "pages.jsonl", 6)
    for seed in (0, 0, 1):
        train(root, data, "ser_own", seed, force=True)
    first, same, other = ((root / f"ser_own/{version}/model.onnx").read_bytes() for version in (1, 2, 3))
    assert first == same != other


def test_too_few_pages_are_refused(root, tmp_path):
    with pytest.raises(InputError, match="at least 5"):
        train(root, write_questions(tmp_path / "pages.jsonl", 3))


def test_the_onnx_file_computes_what_was_fitted():
    chance, effort = np.random.default_rng(0), Effort(0, 1)
    rows, grams = (
        table(chance.normal(size=(900, 6))),
        chance.integers(0, 40, (900, 5), np.int32) + np.int32([1, 0, 0, 0, 0]),
    )
    classes = (rows[:, 0] > 0).astype(int) + (rows[:, 1] * rows[:, 2] > 0)
    learners = {
        "cut": Forest.fit(rows, classes > 0, 1, Growth("binary", 20, 31, 0.3), effort),
        "label": Forest.fit(rows, classes, 3, Growth("multiclass", 20, 31, 0.3), effort),
        "box": Forest.fit(rows, rows[:, :4], 4, Growth("regression_l1", 20, 31, 0.3), effort),
        "link": Forest.fit(rows[:0], classes[:0], 1, Growth("binary", 20, 31, 0.3), effort),
        "text": Lexicon.fit(grams, grams[:, :2] > 20, effort),
    }
    inputs = {name: grams if name == "text" else rows for name in learners}
    content = to_onnx(
        {name: Fitted(learners[name], inputs[name].shape[1]) for name in learners}, Schema(("other",), ())
    )
    heads, session = Heads(content), onnxruntime.InferenceSession(content)
    elsewhere = session.run(list(learners), {f"{name}_rows": values for name, values in inputs.items()})
    for (name, learner), other in zip(learners.items(), elsewhere, strict=True):
        assert heads(name, inputs[name]) == pytest.approx(learner.predict(inputs[name]), abs=2e-3)
        assert other == pytest.approx(learner.predict(inputs[name]), abs=2e-3)


def test_given_text_shows_the_model_no_order_of_the_file(tmp_path):
    data, seen = write_questions(tmp_path / "pages.jsonl", 1), []
    record = json.loads(data.read_text())
    for seed in range(3):
        random.Random(seed).shuffle(record["segments"])
        data.write_text(json.dumps(record))
        from_segments(read_labels(data)[0], lambda given: seen.append(repr(given)) or Labelled([], [], []))
    assert len(seen) == 3
    assert len(set(seen)) == 1


def test_f1_counts_every_label_but_other(tmp_path):
    (page,) = read_labels(write_questions(tmp_path / "pages.jsonl", 1))

    def label(given):
        left, right = (sorted(np.flatnonzero((given.boxes[:, 0] > 99) == side).tolist()) for side in (False, True))
        labels = dict.fromkeys(left, "question") | dict(
            zip(right, ["answer", "answer", "header", "other"], strict=True)
        )
        return Labelled([labels[at] for at in range(8)], [], [(left[0], right[0]), (left[0], right[1])])

    # 6 of 7 entities are right, of 8. One of 2 links is right, of 4.
    found = scores([(page, from_segments(page, label))])
    assert (found["entity_f1"], found["link_f1"]) == (0.8, 0.3333)


@pytest.mark.parametrize(("data", "entities", "links"), [("forms", 0.8, 0.6), ("chinese/entities.jsonl", 0.85, 0.65)])
def test_the_default_model_on_the_pages_that_it_held_out(corpus, pristine, data, entities, links):
    arguments = ["--given-text", "--validation=0.15", "--repository", pristine]
    report = json.loads(ocrserve("eval", "ser", corpus / data, *arguments).stdout)
    assert report["entity_f1"] >= entities
    assert report["link_f1"] >= links
    # Stored models depend on the features staying as they are.
    stored = yaml.safe_load((pristine / "ser/1/model.yaml").read_text())["scores"][(corpus / data).name]["given_text"]
    assert (report["entity_f1"], report["link_f1"]) == pytest.approx(
        (stored["entity_f1"], stored["link_f1"]), abs=0.003
    )
