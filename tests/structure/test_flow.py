"""Headings, paragraphs, lists, footnotes, running heads and the order of columns."""

import pytest

from ocrserve.document.codec import from_json, to_json
from ocrserve.document.joining import Joiner
from ocrserve.document.tree import Document
from ocrserve.outputs.md import markdown
from ocrserve.structure.analysis import finished
from tests.support.layouts import Layout, analysed

ONE = (
    "The river rose through the night and by morning the lower meadow lay under a sheet of brown water that reached "
    "from the mill to the railway, so that the cattle had to be driven up the lane before anyone had eaten."
)
TWO = (
    "Nobody in the village could remember a wetter autumn than this one, and the older farmers said that the drains "
    "had not been cleared since the estate was sold, which the council denied in a long letter to the local paper."
)
THREE = (
    "When the water fell again it left a fine grey silt on every field, and the barley that was sown in the spring "
    "gave the best harvest for many years, although the fences along the bank had all to be put up once more."
)
ROWS = [["Field", "Acres"], ["Meadow", "12"], ["Orchard", "7"], ["Common", "31"]]


def blocks(page):
    return [(block.type, block.text) for block in page.blocks]


def as_document(pages):
    return Document("report", "cpu", {}, {}, pages, page_count=len(pages))


def prose(y=200):
    layout = Layout()
    for text in (ONE, TWO, THREE, ONE):
        y = layout.text(90, y, text) + 14
    return layout


@pytest.mark.parametrize(("degrees", "origin"), [(0, "pdf"), (0, "ocr"), (3, "ocr"), (88, "ocr"), (180, "pdf")])
def test_a_report_in_two_columns(degrees, origin):
    layout = Layout()
    layout.line(90, 45, "Parish records, volume two", 11)
    layout.line(90, 130, "The flood and what came after it in the valley", 28)
    layout.line(90, 200, "Rising water", bold=True)
    y = layout.text(90, 222, ONE, 46)
    y = layout.text(90, y, TWO, 46, indent=18)
    y = layout.table(90, round(y) + 20, ROWS)
    layout.text(90, y + 20, THREE, 46)
    layout.text(90, 930, "1 The letter was printed in full a week later, with a map of the drains.", 58, em=11)
    layout.line(450, 200, "Repairs", bold=True)
    y = layout.text(450, 222, THREE, 46) + 8
    y = layout.text(450, y, "1. Clear the drains along the lane and under the old railway bridge", 46, hang=18)
    y = layout.text(450, y, "2. Mend the fences", 46)
    layout.text(450, y + 12, ONE, 46)
    layout.line(420, 1040, "17")
    [page] = analysed(layout, degrees=degrees, origin=origin)
    assert blocks(page) == [
        ("page_header", "Parish records, volume two"),
        ("heading", "The flood and what came after it in the valley"),
        ("heading", "Rising water"),
        ("paragraph", ONE),
        ("paragraph", TWO),
        ("table", "\n".join("\t".join(row) for row in ROWS)),
        ("paragraph", THREE),
        ("heading", "Repairs"),
        ("paragraph", THREE),
        ("list_item", "1. Clear the drains along the lane and under the old railway bridge"),
        ("list_item", "2. Mend the fences"),
        ("paragraph", ONE),
        ("footnote", "1 The letter was printed in full a week later, with a map of the drains."),
        ("page_footer", "17"),
    ]
    assert [block.level for block in page.blocks if block.level] == [1, 2, 2]


def test_levels_come_from_the_whole_document_even_through_json():
    outline = [
        [("Annual report of the parish", 28, False), ("1 Weather", 19, True), ("1.1 Rain", 14, True)],
        [("1.2 Wind", 14, True), ("1.2.1 Storms in winter", 14, False)],
        [("2 Harvest", 19, True), ("Closing remarks", 19, True)],
    ]
    pages = []
    for number, headings in enumerate(outline, 1):
        layout, y = Layout(), 160
        for text, em, bold in headings:
            y = layout.text(90, layout.line(90, y, text, em, bold) + 8, f"{ONE} {TWO}") + 24
        pages += from_json(to_json(as_document([layout.read(number)]))).pages
    levels = [[block.level for block in page.blocks if block.type == "heading"] for page in finished(pages)]
    assert levels == [[1, 2, 3], [3, 4], [2, 2]]


@pytest.mark.parametrize(
    ("lines", "text"),
    [
        (["an inter-", "national bank"], "an international bank"),
        (["Doku-", "menten"], "Dokumenten"),
        (["INTER-", "NATIONAL"], "INTERNATIONAL"),
        (["inter\N{SOFT HYPHEN}", "national"], "international"),
        (["is high-", "ly rated"], "is highly rated"),
        (["a well-", "known firm"], "a well-known firm"),
        (["a long-", "term loan"], "a long-term loan"),
        (["is up-to-", "date"], "is up-to-date"),
        (["by e-", "mail"], "by e-mail"),
        (["the bamboo-", "derived carbon"], "the bamboo-derived carbon"),
        (["Anglo-", "Saxon"], "Anglo-Saxon"),
        (["PDF-", "Dokument"], "PDF-Dokument"),
        (["account 1234-", "5678"], "account 1234-5678"),
        (["owes 12.00-", "34.00 more"], "owes 12.00- 34.00 more"),
        (["pre-", "and post-war"], "pre- and post-war"),
        (["rates -", "all of them"], "rates - all of them"),
        (["银行发布", "半年报"], "银行发布半年报"),
        (["total 12", "345 units"], "total 12 345 units"),
    ],
)
def test_lines_are_joined(lines, text):
    assert Joiner(["Bamboo-derived carbon is cheap."]).joined(lines) == text


def test_chinese_paragraphs_start_at_an_indent_and_gain_no_spaces():
    layout, y, text = Layout(), 200, "河水在夜里上涨到了早晨低处的草地已经被水淹没" * 3 + "。"
    for _ in range(2):
        y = layout.line(118, y, text[:28])
        y = layout.line(90, layout.line(90, y, text[28:58]), text[58:])
    assert blocks(analysed(layout)[0]) == [("paragraph", text)] * 2


def test_a_paragraph_goes_on_over_columns_and_pages():
    first, second = Layout(), Layout()
    first.text(90, 200, f"{ONE} It was an inter-", 46)
    first.text(450, 200, f"national matter. {TWO} And then the", 46)
    first.line(90, 930, "1 As the minutes of the meeting have it.", 11)
    second.text(90, 200, f"water fell. {THREE}", 46)
    pages = analysed(first, second)
    assert [block.continues for page in pages for block in page.blocks] == [None, True, None, True]
    assert markdown(as_document(pages)) == (
        f"{ONE} It was an international matter. {TWO} And then the water fell. {THREE}\n\n"
        "1 As the minutes of the meeting have it.\n"
    )


def test_typed_columns_whose_lines_are_not_level_with_each_other_are_not_taken_for_skewed():
    layout = Layout()
    layout.text(90, 200, f"{ONE} {TWO} {THREE}", 46)
    layout.text(450, 203, f"{TWO} {THREE} {ONE}", 46)
    for block in analysed(layout)[0].blocks:
        assert block.box[0, 1] == block.box[1, 1]


def test_wide_spaces_that_line_up_are_no_gutter():
    layout, words = prose(), "water came over every field along this side of our lane again"
    for at, word in enumerate(words.split()):
        layout.line(90 + 48 * (at % 4), 500 + 18 * (at // 4), word)
    assert analysed(layout)[0].blocks[-1].text == words


def test_side_headings_stand_before_their_text():
    layout = Layout()
    for y, heading, text in ((200, "Flood", ONE), (320, "Blame", TWO), (440, "Harvest", THREE)):
        layout.line(90, y, heading, bold=True)
        layout.text(250, y, text, 70)
    [page] = analysed(layout)
    assert [block.text for block in page.blocks] == ["Flood", ONE, "Blame", TWO, "Harvest", THREE]
    assert [block.type for block in page.blocks] == ["heading", "paragraph"] * 3


def test_addresses_are_read_one_by_one_and_totals_row_by_row():
    layout = Layout()
    for x, lines in ((90, ["Alder Joinery", "Mill Street", "Exampleton"]), (500, ["Linden Grocers", "The Green"])):
        for at, text in enumerate(lines):
            layout.line(x, 200 + 18 * at, text)
    for y, label, amount in ((400, "Net", "100.00"), (418, "Total due", "120.00")):
        layout.line(90, y, label)
        layout.line(500, y, amount)
    text = " ".join(" ".join(block.text.split()) for block in analysed(layout)[0].blocks)
    assert text == "Alder Joinery Mill Street Exampleton Linden Grocers The Green Net 100.00 Total due 120.00"


def test_a_large_first_letter_joins_its_word():
    layout = prose(400)
    layout.line(90, 196, "N", 48)
    layout.text(132, 200, TWO[1:], 80)
    assert blocks(analysed(layout)[0])[0] == ("paragraph", TWO)


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("text", ["Closing balance 1,204.50", "Total 845", "Zu zahlen 1.204,50 EUR", "(12.00)"])
def test_a_figure_at_the_foot_of_a_page_is_never_set_aside(text, count):
    layouts = [prose() for _ in range(count)]
    for number, layout in enumerate(layouts, 1):
        layout.line(90, 1030, text, 11)
        layout.line(700, 1060, f"Page {number} of {count}", 11)
    for number, page in enumerate(analysed(*layouts), 1):
        assert blocks(page)[-2:] == [("paragraph", text), ("page_footer", f"Page {number} of {count}")]


def test_what_recurs_in_the_margins_is_set_aside_but_an_account_is_named_once():
    layouts = [prose() for _ in range(3)]
    for number, (layout, first) in enumerate(zip(layouts, ("Spring", "Summer", "Autumn"), strict=True), 1):
        layout.line(90, 90, "Account 12345678")
        layout.line(90, 125, f"{first} came early")
        layout.line(90, 985, f"Registered with the county court, leaf {number + 40}")
    pages = analysed(*layouts)
    assert [page.blocks[0].type for page in pages] == ["paragraph", "page_header", "page_header"]
    assert [page.blocks[-1].type for page in pages] == ["page_footer"] * 3
    assert not any(page.blocks[1].type == "page_header" for page in pages)
    assert [blocks(page) for page in finished(pages)] == [blocks(page) for page in pages]


def test_a_page_with_one_line_keeps_it():
    layout = Layout()
    layout.line(90, 30, "42")
    assert blocks(analysed(layout)[0]) == [("paragraph", "42")]
    assert analysed(Layout())[0].blocks == []


def test_a_large_name_is_no_part_of_the_small_print_close_beside_it():
    layout = prose(300)
    layout.line(90, 180, "ACME", 48)
    layout.line(layout.lines[-1][1][1, 0] + 20, 202, "Notes on the flood in the valley")
    [page] = analysed(layout)
    assert {"ACME", "Notes on the flood in the valley"} <= {block.text for block in page.blocks}
