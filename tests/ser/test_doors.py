"""The default model, through every way in."""

import io
import json
import shutil

import httpx
import numpy as np
import pytest
import yaml
from PIL import Image

from ocrserve.document.tree import Line, Page, Word, Words
from ocrserve.outputs.txt import page_txt
from ocrserve_client import Client
from tests.support.commands import ocrserve
from tests.support.forms import APPLICATION_PAIRS, application
from tests.support.typesetting import chinese_font, sheet


@pytest.fixture(scope="module")
def form(tmp_path_factory):
    application().save(path := tmp_path_factory.mktemp("form") / "form.png")
    return path


def fields_of(image, models):
    return models.model("ser").pipeline.read(np.asarray(image))


def encoded(*images, kind="PNG"):
    images[0].save(file := io.BytesIO(), kind, save_all=True, append_images=images[1:])
    return file.getvalue()


def test_read_gives_a_pair_a_line_and_the_same_through_a_server(form, pristine, lite_server, tmp_path):
    ocrserve("read", form, "--task=ser", "--format=txt,json", "--out", tmp_path, "--repository", pristine)
    assert (tmp_path / "form.png.txt").read_text().splitlines() == APPLICATION_PAIRS
    document = json.loads((tmp_path / "form.png.json").read_text())
    assert document["models"] == {"ser": "1", "sys": "1", "det": "1", "rec": "1"}
    title = document["pages"][0]["entities"][0]
    assert list(title) == ["id", "label", "text", "score", "box"]
    assert (title["id"], title["label"], title["text"]) == (0, "header", "ACCOUNT APPLICATION")
    again = ocrserve("read", form, "--task=ser", "--format=txt,json", "--out", tmp_path, "--repository", pristine)
    assert "1 already done" in again.stderr
    for url in (lite_server.url, lite_server.app):
        assert ocrserve("read", form, "--task=ser", "--server", url).stdout.splitlines() == APPLICATION_PAIRS


def test_kserve_on_both_transports(server, form):
    for url in (server.url, f"grpc://{server.grpc.rpartition('/')[2]}"):
        with Client(url) as client:
            (page,) = client.extract(form).pages
            assert [f"{pair.question.text} {pair.answer.text}" for pair in page.pairs] == APPLICATION_PAIRS
            assert not client.read(form).pages[0].entities
    outputs = httpx.get(f"{server.url}/v2/models/ser").json()["outputs"]
    assert outputs == [{"name": "document", "datatype": "BYTES", "shape": [1]}]


def test_the_route_takes_several_files_and_pages(lite_server):
    files = {
        "two.tiff": encoded(application(), application(), kind="TIFF"),
        "blank.png": encoded(Image.new("L", (99, 99), 255)),
    }
    reply = httpx.post(f"{lite_server.app}/ser", files=[("file", file) for file in files.items()], timeout=99).json()
    two, blank = reply["res"]
    assert blank == {"image_path": "blank.png", "label": [], "pairs": []}
    assert [entity["id"] for entity in two["label"]] == list(range(len(two["label"])))
    pairs = [(two["label"][pair["question"]], two["label"][pair["answer"]]) for pair in two["pairs"]]
    assert [(a["page"], f"{a['text']} {b['text']}") for a, b in pairs] == [
        (n, p) for n in (1, 2) for p in APPLICATION_PAIRS
    ]
    assert reply["tot_time"] > 0


def test_the_route_names_a_bad_file_and_counts_the_pages_of_all(lite_server):
    dot = encoded(Image.new("L", (9, 9)))
    bad = httpx.post(f"{lite_server.app}/ser", files=[("file", ("a.png", dot)), ("file", ("b.png", b"no image"))])
    assert (bad.status_code, bad.json()["error"][:6]) == (400, "b.png:")
    many = httpx.post(f"{lite_server.app}/ser", files=[("file", ("a.png", dot))] * 2001, timeout=99)
    assert many.status_code == 400
    assert "--max-pages" in many.json()["error"]


def test_a_blank_page_has_empty_lists(lite_server):
    files = {"file": encoded(Image.new("L", (99, 99), 255))}
    (page,) = httpx.post(f"{lite_server.app}/read?task=ser", files=files).json()["pages"]
    assert (page["entities"], page["pairs"]) == ([], [])
    assert httpx.post(f"{lite_server.app}/read?task=ser&format=txt", files=files).text == ""


def test_a_turned_form_has_its_boxes_where_it_was_sent(models):
    upright, turned = fields_of(application(), models), fields_of(application().rotate(90, expand=True), models)
    assert page_txt(turned).splitlines() == APPLICATION_PAIRS
    x, y = upright.entities[0].box.T
    assert turned.entities[0].box == pytest.approx(np.column_stack([y, 800 - x]), abs=2)


def test_a_chinese_form(models):
    pairs = [
        ("姓名", "李伟"),
        ("联系电话", "13812345678"),
        ("工作单位", "北京华星科技有限公司"),
        ("申请日期", "2024年3月12日"),
    ]
    items = [(40, 110 + 60 * row, f"{key}\uff1a{value}") for row, (key, value) in enumerate(pairs)]
    fields = fields_of(sheet((700, 380), [(220, 25, "个人开户申请表", 36), *items], 26, chinese_font), models)
    assert page_txt(fields).splitlines() == [f"{key}: {value}" for key, value in pairs]


@pytest.mark.parametrize("count", [1, 2, 2000])
def test_every_word_is_in_one_entity(models, count):
    def line(index):
        corner = np.float32([index % 10 * 300, index // 10 * 40])
        first, second = (corner + np.float32([[x, 0], [x + 70, 0], [x + 70, 20], [x, 20]]) for x in (0, 80))
        box = np.array([first[0], second[1], second[2], first[3]])
        return Line(f"Total: {index}", 1, box, Words([Word("Total:", first), Word(str(index), second)]))

    fields = (
        models.model("ser")
        .pipeline.networks["ser"]
        .fields(Page(1, 3000, 8000, [line(index) for index in range(count)]))
    )
    words = [word for entity in fields.entities for word in entity.text.split()]
    assert sorted(words) == sorted(["Total:"] * count + [str(index) for index in range(count)])


def test_a_repository_without_ser_is_told_how_to_get_it(slim, form, tmp_path):
    root = shutil.copytree(slim, tmp_path / "models", ignore=shutil.ignore_patterns("ser"))
    refused = ocrserve("read", form, "--task=ser", "--repository", root, status=2)
    assert "ocrserve models add ser default" in refused.stderr
    wrong = ocrserve("models", "add", "ser", root / "det/1/model.onnx", "--repository", root, status=1)
    assert "not a whole ser model" in wrong.stderr
    ocrserve("models", "add", "ser", "default", "--repository", root)
    assert ocrserve("read", form, "--task=ser", "--repository", root).stdout.startswith(APPLICATION_PAIRS[0])


def test_a_version_added_from_its_folder_keeps_its_record(slim, tmp_path):
    root = shutil.copytree(slim, tmp_path / "models")
    trained = shutil.copytree(root / "ser/1", tmp_path / "trained")
    ocrserve("models", "add", "ser", trained, "--repository", root)
    before, after = (yaml.safe_load((folder / "model.yaml").read_text()) for folder in (trained, root / "ser/2"))
    assert after["scores"] == before["scores"] != {}
    assert (root / "ser/2/model.onnx").read_bytes() == (trained / "model.onnx").read_bytes()
