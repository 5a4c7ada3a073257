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
        ("Label.txt", "\t", " ", "line 1: it is neither"),
    ],
)
def test_a_fault_has_its_file_line_and_cause(tmp_path, name, old, new, message):
    (tmp_path / name).write_text(FILES[name].replace(old, new), "utf-8")
    with pytest.raises(InputError, match=f"{name}: {message}"):
        read_labels(tmp_path)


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
