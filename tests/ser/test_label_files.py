import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocrserve.errors import InputError
from ocrserve.training.label_files import read_labels
from ocrserve.training.pages import pairs_of

FORM = [
    {"box": [10, 10, 60, 30], "text": "姓名:", "label": "question", "id": 7, "linking": [[9, 7]], "words": []},
    {"box": [70, 10, 120, 30], "text": "Li Wei", "label": "answer", "id": 9, "linking": [[9, 7]]},
    {"box": [10, 50, 60, 70], "text": "2", "label": "other", "id": 11, "linking": []},
]


def paddle(form, label="label"):
    return [
        {"transcription": s["text"], label: s["label"], "id": s["id"], "linking": s["linking"], "points": points}
        for s in form
        for left, top, right, bottom in [s["box"]]
        for points in [[[left, top], [right, top], [right, bottom], [left, bottom]]]
    ]


def dumped(content, **settings):
    return json.dumps(content, ensure_ascii=False, **settings)


FILES = {
    "a.json": dumped({"form": FORM}, indent=2),
    "pages.jsonl": dumped({"page": "a.png", "segments": paddle(FORM)}),
    "Label.txt": f"scans\\a.png\t{dumped(paddle(FORM, 'key_cls'))}".replace('"other"', '"None"'),
    "train.json": f"a.png\t{dumped(paddle(FORM))}".replace('"question"', '"QUESTION "'),
}


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff\n" + text.replace("\n", "\r\n") + "\r\n\r\n"])
@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_page(tmp_path, name, saved):
    (tmp_path / name).write_bytes(saved(FILES[name]).encode())
    for other in ("a.png", "Cache.cach", "fileState.txt", "._a.json"):
        (tmp_path / other).write_bytes(b"\0")
    for path in (tmp_path, tmp_path / name):
        (page,) = read_labels(path)
        assert (page.texts, page.labels) == (["姓名:", "Li Wei", "2"], ["question", "answer", "other"])
        assert page.segments.boxes.tolist() == [segment["box"] for segment in FORM]
        assert (pairs_of(page), page.image) == ({(0, 1)}, tmp_path / "a.png")


def test_funsds_own_folders(tmp_path):
    for name, content in (("annotations/a.json", FILES["a.json"]), ("images/a.png", "")):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(content, "utf-8")
    assert read_labels(tmp_path)[0].image == tmp_path / "images/a.png"


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("a.json", '"label": "answer",', "", "line 21: segment 2: label: it is missing"),
        ("a.json", '"Li Wei",', '"Li Wei"', "line 29: it is not valid JSON"),
        ("a.json", '"form"', '"from"', 'line 1: it has no key "form"'),
        ("a.json", '"id": 9', '"id": 7', "line 21: segment 2: its id 7 is that of segment 1"),
        ("pages.jsonl", "[[9, 7]]", "[[9, 8]]", "line 1: segment 1: linking: no segment has the id 8"),
        ("pages.jsonl", "[120, 10]", "[NaN, 10]", "line 1: segment 2: points: nan is not allowed"),
        ("pages.jsonl", '{"page"', FILES["pages.jsonl"] + '\n\n{"page"', "line 3: 'a.png' is on line 1 too"),
        ("Label.txt", "key_cls", "difficult", "line 1: segment 1: label: it is missing.*--kie"),
        ("a.json", '{\n  "form"', '// Forms\n{"form"', "line 1: it is not valid JSON"),
        ("a.json", '"form"', '"documents"', "line 1: it is one JSON document, not a page a line"),
        ("pages.jsonl", FILES["pages.jsonl"], f"[{FILES['pages.jsonl']}]", "line 1: it is one JSON document"),
        ("Label.txt", "\t[", "\t[,", "line 1: it is not valid JSON .*column 14"),
        ("Label.txt", "\t", " ", "line 1: it is neither"),
    ],
)
def test_a_fault_has_its_file_line_and_cause(tmp_path, name, old, new, message):
    (tmp_path / name).write_text(FILES[name].replace(old, new), "utf-8")
    with pytest.raises(InputError, match=f"{name}: {message}"):
        read_labels(tmp_path)


def written(folder, form, **before):
    (folder / "a.json").write_text(json.dumps({**before, "form": form}))
    return folder / "a.json"


def test_a_form_may_hold_the_words_that_are_keys(tmp_path):
    assert read_labels(written(tmp_path, [FORM[2] | {"text": "segments"}]))[0].texts == ["segments"]
    with pytest.raises(InputError, match="segment 4: box: it is missing"):
        read_labels(written(tmp_path, [*FORM, {}], kind="form", size=[1, 2]))


@pytest.mark.parametrize("label", ["Total\0", "\u200btotal", "\uff54otal", "total\xa0"])
def test_labels_that_look_alike_are_one(tmp_path, label):
    assert read_labels(written(tmp_path, [FORM[2] | {"label": label}]))[0].labels == ["total"]


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        (lambda box: [*box[:2], box[2] - box[0], box[3] - box[1]], "segment 2: box: .* not a width and a height"),
        (lambda box: [side / 200 for side in box], "segment 1: box: .* Give pixels"),
    ],
)
def test_boxes_of_another_convention_are_named(tmp_path, changed, message):
    with pytest.raises(InputError, match=message):
        read_labels(written(tmp_path, [segment | {"box": changed(segment["box"])} for segment in FORM]))


def test_one_box_may_be_drawn_backwards(tmp_path):
    (page,) = read_labels(written(tmp_path, [*FORM[:2], FORM[2] | {"box": [60, 70, 10, 50]}]))
    assert page.segments.boxes[2].tolist() == FORM[2]["box"]


@pytest.mark.parametrize("name", ["a", "A.PNG", "{}/images/a.png", "C:\\scans\\a.png"])
def test_an_image_is_found_however_it_is_named(tmp_path, name):
    (tmp_path / "images").mkdir()
    (image := tmp_path / "images/a.png").touch()
    (tmp_path / "pages.jsonl").write_text(json.dumps({"page": name.format(tmp_path), "segments": FORM}))
    assert read_labels(tmp_path)[0].image.samefile(image)
    with pytest.raises(InputError, match=r"a\.png is an image"):
        read_labels(image)


def test_another_encoding_is_named(tmp_path):
    (tmp_path / "Label.txt").write_bytes(f"\n{FILES['Label.txt']}".encode("gbk"))
    with pytest.raises(InputError, match="line 2: it is not UTF-8"):
        read_labels(tmp_path)


@given(
    st.sampled_from(list(FILES)),
    st.integers(0, 400),
    st.integers(0, 9),
    st.sampled_from(["", "[]", "null", '"', "\0", "-"]),
)
def test_a_damaged_file_gives_pages_or_its_name(tmp_path_factory, name, at, length, inserted):
    file = tmp_path_factory.mktemp("damaged") / name
    file.write_text(FILES[name][:at] + inserted + FILES[name][at + length :], "utf-8")
    try:
        assert read_labels(file)
    except InputError as error:
        assert str(error).startswith(f"{file}: line ")
