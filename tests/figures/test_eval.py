import json
import shutil

import pikepdf
import pytest

from tests.support.commands import ocrserve
from tests.support.pictures import page, pdf


@pytest.fixture
def data(slim, tmp_path, monkeypatch):
    monkeypatch.setenv("OCRSERVE_REPOSITORY", str(slim))
    (folder := tmp_path / "data").mkdir()
    page("Total 12.50").save(folder / "right.png")
    (folder / "right.txt").write_text("Total 12.50\r\n", "utf-8-sig")
    return folder


def scores(*arguments):
    return json.loads(ocrserve("eval", "sys", *arguments).stdout)


def test_it_scores_each_page_against_its_text_and_lists_the_worst_first(data):
    (data / "two.pdf").write_bytes(pdf(page("Paid 40.00"), page("Due 17.94")))
    (data / "two.txt").write_text("Paid 40.00\n\fDue 71.94\n")
    page("Unknown").save(data / "unlabelled.png")
    report = scores(data)
    assert (report["pages"], report["word_f1"], report["char_f1"], report["number_f1"]) == (3, 0.8889, 1, 0.6667)
    worst = report["worst_pages"][0]
    assert (worst["source"], worst["page"], worst["number_f1"]) == (str(data / "two.pdf"), 2, 0)
    assert (worst["numbers_missed"], worst["numbers_added"]) == (["71.94"], ["17.94"])
    assert report["skipped"] == [str(data / "unlabelled.png")]


def test_it_compares_two_versions_of_a_part_on_a_typed_pdf(data, slim, tiny, tmp_path):
    root = shutil.copytree(slim, tmp_path / "models")
    shutil.copytree(tiny / "det/1", root / "det/2")
    # So that version 2 finds nothing.
    with (root / "det/2/model.yaml").open("a") as manifest:
        manifest.write("thresh: 1\n")
    with pikepdf.new() as typed:
        sheet = typed.add_blank_page(page_size=(240, 80))
        sheet.Resources = {"/Font": {"/F": {"/Type": pikepdf.Name.Font, "/Subtype": pikepdf.Name.Type1}}}
        sheet.Resources.Font.F.BaseFont = pikepdf.Name.Helvetica
        sheet.Contents = typed.make_stream(b"BT /F 14 Tf 20 40 Td (Balance 1,482.60) Tj ET")
        typed.save(path := tmp_path / "typed.pdf")
    report = scores(path, "--model=det:2", "--against=det:1", "--repository", root)
    assert (report["models"], report["against"]["models"]["det"]) == ({"sys": "1", "det": "2", "rec": "1"}, "1")
    assert (report["number_f1"], report["against"]["number_f1"], report["difference"]["number_f1"]) == (0, 1, -1)


@pytest.mark.parametrize(
    ("option", "hint"), [("--model=rec:7", "rec/7"), ("--against=ser", "Choose from: det"), ("missing", "no file")]
)
def test_a_wrong_name_is_told_what_is_right(data, option, hint):
    assert hint in ocrserve("eval", "sys", data, option, status=2).stderr


def test_a_text_in_another_encoding_or_none_at_all_is_refused(data):
    (data / "right.txt").write_text("Total 12.50", "utf-16-le")
    assert "Save it as UTF-8" in ocrserve("eval", "sys", data, status=1).stderr
    (data / "right.txt").unlink()
    assert "NAME.txt beside" in ocrserve("eval", "sys", data, status=1).stderr
