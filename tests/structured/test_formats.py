import csv
import io
from dataclasses import replace
from xml.etree import ElementTree

import openpyxl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from lxml import html
from markdown_it import MarkdownIt
from PIL import Image

from ocrserve.document.codec import from_json, to_json
from ocrserve.document.tree import Block
from ocrserve.errors import InputError
from tests.support.blocks import block, box_at, pages_of, table
from tests.support.outputs import document_of, line_at, page_of, rendered

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])
HEADER = "Date|Details|Amount"
PIECES = [*"\\`*_[]()<>|~$#!&-+=.:;\"' a1é", "<script>", "&amp;", "---", "1. ", "<r>", "</r>", "_x0041_", "{=A1}"]
HOSTILE = st.lists(st.sampled_from(PIECES), min_size=1).map(lambda parts: " ".join("".join(parts).split())).filter(bool)


def made(name, *pages):
    return rendered(name, document_of(*pages_of(*pages)))


def shown(name, *pages):
    text = made(name, *pages).content.decode()
    return html.document_fromstring(GITHUB.render(text) if name == "md" else text).body


def workbook(*pages):
    return openpyxl.load_workbook(io.BytesIO(made("xlsx", *pages).content))


def grids(name, *pages):
    if name == "xlsx":
        return [[[value or "" for value in row] for row in sheet.values] for sheet in workbook(*pages)]
    if name == "csv":
        tables = made(name, *pages).content.decode("utf-8-sig").split("\n\n")
        return [list(csv.reader(io.StringIO(text))) for text in tables]
    found = shown(name, *pages).iter("table")
    return [[[cell.text_content() for cell in row] for row in each.iter("tr")] for each in found]


@pytest.mark.parametrize("name", ["md", "html", "csv", "xlsx"])
def test_a_table_over_pages_is_one_with_its_header_once(name):
    pages = [
        [table([HEADER, "1 May|Rent|a"]), block("footnote", "Note"), block("page_footer", "Page 1")],
        table(["Dale|Details|Amount", "2 May|Tea|b"], continues=True),
        # Its first row only looks like a header.
        [table(["3 May|Café|c", "|Tea|"], continues=True), table([HEADER, "4 May|Ink|d"])],
    ]
    rows = [HEADER, "1 May|Rent|a", "2 May|Tea|b", "3 May|Café|c", "|Tea|"], [HEADER, "4 May|Ink|d"]
    assert grids(name, *pages) == [[row.split("|") for row in own] for own in rows]
    document = document_of(*pages_of(*pages))
    assert rendered(name, document) == rendered(name, from_json(to_json(document)))


def test_equal_transactions_at_the_top_of_two_pages_both_stay():
    pages = [table(["1 May|Fare|2.80"], headers=0, continues=continues) for continues in (False, True)]
    assert grids("csv", *pages) == [[["1 May", "Fare", "2.80"]] * 2]


@pytest.mark.parametrize("name", ["md", "html"])
def test_the_flow_keeps_its_kinds_and_numbers(name):
    items = [block("list_item", text) for text in ("• one", "(a) two", "- 8.50 off", "3. three", "4. four", "7. seven")]
    head = [block("page_header", "Running"), block("heading", "Fees", 2), block("paragraph", "2024. A year")]
    body = shown(name, [*head, *items, block("footnote", "1 Note"), block("page_footer", "Page 1")])
    assert [(e.tag, e.text_content().strip()) for e in body.iter("h2", "p", "li")] == [
        ("h2", "Fees"),
        ("p", "2024. A year"),
        *[("li", text) for text in ("one", "(a) two", "- 8.50 off", "three", "four", "seven")],
        ("p", "1 Note"),
    ]
    numbers = [li.get("value") or int(ol.get("start")) + at for ol in body.iter("ol") for at, li in enumerate(ol)]
    assert list(map(int, numbers)) == [3, 4, 7]


@pytest.mark.parametrize("name", ["md", "html"])
@given(text=HOSTILE)
def test_text_is_never_markup(name, text):
    flow = [block("heading", text, 1), block("paragraph", text), block("list_item", f"• {text}")]
    body = shown(name, [*flow, table([["h"], [text]]), table([[text, None]], spans={(0, 0): (1, 2)})])
    leaves = [(e.tag, e.text) for e in body.iter() if e.text and e.text.strip()]
    assert leaves == [("h1", text), ("p", text), ("li", text), ("th", "h"), ("td", text), ("th", text)]


def test_markdown_is_plain_where_it_can_be():
    text = "AT&T paid $5 and $6.50 to a_b, ref #7 (net)."
    assert made("md", block("paragraph", text)).content.decode() == text + "\n"


def test_spans_stay():
    spanned = table([["Item", "Year", None], [None, "A", "B"], "Tea|x|y"], 2, spans={(0, 0): (2, 1), (0, 1): (1, 2)})
    for name in ("md", "html"):
        assert [dict(th.attrib) for th in shown(name, spanned).iter("th")] == [
            {"rowspan": "2"},
            {"colspan": "2"},
            {},
            {},
        ]
    assert sorted(map(str, workbook(spanned).active.merged_cells.ranges)) == ["A1:A2", "B1:C1"]
    again = replace(spanned, continues=True)
    assert grids("csv", spanned, again) == [[["Item", "Year", ""], ["", "A", "B"], *[["Tea", "x", "y"]] * 2]]


def test_a_csv_cell_is_no_formula_and_an_amount_is_left_alone():
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "-1-1", "- item", '=HYPERLINK("x")', "-5+cmd|' /C calc'!A0"]
    plain = ["-1.234,56", "- 8.50", "-$5", "+12.00", "-", "---", "a;=1", "-0.5%", "007", ""]
    (rows,) = grids("csv", table([[text] for text in formulas + plain]))
    assert rows == [[f"'{text}"] for text in formulas] + [[text] for text in plain]
    assert made("csv", table(["a;=1|£"])).content == '"a;=1",£\n'.encode("utf-8-sig")


@given(text=HOSTILE)
@example(text="<r>a</r>")
@example(text="=1+1")
def test_a_workbooks_text_is_text(text):
    cell = workbook(table([[text]])).active["A1"]
    assert (cell.data_type, openpyxl.utils.escape.unescape(cell.value)) == ("s", openpyxl.utils.escape.unescape(text))


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("1,234.56|(12.00)|12.00-|1,234|7|n/a", [1234.56, -12, -12, 1234, 7, "n/a"]),
        ("1.234,56|1.234|−0,50|1 234,00 €", [1234.56, 1234, -0.5, 1234]),  # noqa: RUF001
        ("$5|-$1,200.00|$(3.10)|CHF 1'234.50|1,23,456.00|12.5%", [5, -1200, -3.1, 1234.5, 123456, 0.125]),
        ("10.00 CR|2.50 DR", [10, -2.5]),
        ("10.00 CR|2.50", ["10.00 CR", 2.5]),
        ("1,234|5,678", None),
        ("1,234|1.50|2,50", ["1,234", 1.5, 2.5]),
        ("2|15|120", [2, 15, 120]),
        ("12345678|87654321|1234567890123456", None),
        ("0042|1042", None),
        ("90210|10001", None),
        ("+4930123456|030 123 456|123 456 789", None),
        ("01/03/2025|02.03.2025|2025-03-01|3-4|1e5", None),
        ("01.03|15.03", None),
        ("12.10|13.10|28.10", None),
        ("(1)|(2)", None),
        ("1,234,567,890,123,456.78", None),
    ],
)
def test_an_amount_is_a_number_where_its_column_leaves_no_doubt(column, values):
    texts = column.split("|")
    assert [value for (value,) in workbook(table(["Value", *texts])).active.values][1:] == (values or texts)


def test_a_header_may_say_that_figures_are_codes():
    sheet = workbook(table(["Account no.|2024", "1200|$1,200.50"])).active
    assert list(sheet.values) == [("Account no.", "2024"), ("1200", 1200.5)]
    assert sheet["B2"].number_format == '"$"#,##0.00'


def test_without_tables_a_spreadsheet_is_empty_and_says_so():
    text = block("paragraph", "Dear Sir")
    assert made("csv", text).content == b""
    assert [list(sheet.values) for sheet in workbook(text)] == [[]]
    assert all("No table" in made(name, text).warnings[0] for name in ("csv", "xlsx"))
    assert not made("csv", table([HEADER])).warnings


def test_lines_alone_give_no_markdown():
    with pytest.raises(InputError, match="task structure"):
        rendered("md", document_of(page_of(line_at("Total", 0, 0))))


def test_hocr_has_a_paragraph_for_each_block_and_cell():
    lines = line_at("Tea 3.50", 140, 5), line_at("A long para-", 0, 100), line_at("graph ends.", 0, 140)
    blocks = [table(["Tea|3.50"]), Block("paragraph", box_at(0, 100, 300, 70), "A long paragraph ends.")]
    root = ElementTree.fromstring(rendered("hocr", document_of(replace(page_of(*lines), blocks=blocks))).content)
    found = [[["".join(line.itertext()) for line in p] for p in area] for area in root.find(".//*[@class='ocr_page']")]
    assert found == [[["Tea"], ["3.50"]], [["A long para-", "graph ends."]]]
    names = [element.get("id") for element in root.iterfind(".//*[@id]")]
    assert len(set(names)) == len(names)


def test_the_overlay_shows_cells():
    Image.new("RGB", (1200, 1600), "white").save(blank := io.BytesIO(), "PNG")
    document = document_of(*pages_of(table([HEADER, "||", "||"])))
    picture = Image.open(io.BytesIO(rendered("overlay", document, blank.getvalue()).content))
    header, cell, border, outside = (picture.getpixel(at) for at in ((500, 20), (500, 60), (400, 60), (900, 60)))
    assert len({header, cell, border, outside}) == 4
