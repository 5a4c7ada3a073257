"""One file on the page: its text, tables, places to check and downloads."""

import io
import json
import re
import zipfile
from dataclasses import replace
from xml.etree import ElementTree

import pikepdf
import pytest
from playwright.sync_api import expect

from ocrserve.document.tree import Block, Entity, Line, Notice, Page, Word, Words
from ocrserve.outputs import FORMAT_NAMES
from tests.support.blocks import box_at, pages_of, table
from tests.support.browsing import LAPTOP, LIT, PHONE
from tests.support.forms import APPLICATION_PAIRS, application
from tests.support.jobs import without_times
from tests.support.outputs import pdfium_text
from tests.support.pictures import SAMPLE, SAMPLE_LINES, changed_pdf, encoded, page, pdf, with_damaged_image

PNG = SAMPLE.read_bytes()
STATEMENT = SAMPLE.with_name("statement.png").read_bytes()
# Whether nothing covers or cuts off the middle of an element.
IN_SIGHT = """(node) => {
    const { x, y, width, height } = node.getBoundingClientRect();
    return document.elementsFromPoint(x + width / 2, y + height / 2).includes(node);
}"""


def line_at(y, *words):
    """Each word is a text, or a text and its score."""
    pairs = [(word, 1.0) if isinstance(word, str) else word for word in words]
    placed = Words(Word(text, box_at(100 * at, y, 90, 18), score) for at, (text, score) in enumerate(pairs))
    return Line(" ".join(text for text, _ in pairs), 0.9, box_at(0, y, 100 * len(words), 18), placed)


def give(user, pages, name="prepared.png"):
    user.is_given([replace(each, picture=encoded(page(), "JPEG")) for each in pages])
    user.pick(name, PNG)
    expect(user["#download"]).to_be_enabled()


def test_a_statement_has_its_table_linked_to_the_picture_and_comes_in_every_format(user, app):
    user.pick("may.png", STATEMENT)
    user.sees(["Example Savings Bank"])
    expect(user["#texts th"]).to_have_text(["Date", "Details", "Paid out", "Paid in", "Balance"])
    document = app.post("/read?task=structure", files={"file": ("may.png", STATEMENT)})
    (cell,) = (c for c in document.json()["pages"][0]["blocks"][-1]["cells"] if c["text"] == "86.15")
    user.page.get_by_role("cell", name="86.15").click()
    expect(user["polygon.lit"]).to_have_attribute("points", " ".join(f"{x},{y}" for x, y in cell["box"]))
    for key, text in [("ArrowDown", "142.90"), ("ArrowLeft", "Beacon Energy"), ("End", "4,096.45")]:
        user.page.keyboard.press(key)
        expect(user["#texts .lit:focus"]).to_have_text(text)
    assert user.copy("#texts button").splitlines()[3] == "9 May\tSalary\t\t3,200.00\t4,325.50"

    files = dict(map(user.download, FORMAT_NAMES))
    suffixes = ["txt", "json", "hocr", "pdf", "pdfa.pdf", "overlay.png", "md", "html", "csv", "xlsx"]
    assert list(files) == [f"may.{suffix}" for suffix in suffixes]
    assert sum("/read?" in url for url in user.requests) == 1
    assert without_times(files["may.json"]) == without_times(document.content)
    for format_ in ("xlsx", "txt"):
        assert (
            files[f"may.{format_}"]
            == app.post(f"/export?format={format_}", files={"document": document.content}).content
        )
    assert "Linden Grocers" in pdfium_text(files["may.pdfa.pdf"])
    user.press("Details")
    expect(user["#timings dt"]).to_have_text(["Decode", "Detect", "Recognise", "Tables", "Total", "Device", "Models"])


def test_a_copied_table_is_whole_and_holds_no_formula_or_markup(user):
    hostile = ["=1+1", " @SUM(A1)", "-2+3", '"=A1"', "a\t=B2\n=C3", "<img src=x>&amp;", "x;=1"]
    amounts = ["-1.234,56", "- 8.50", "-$5", "--", "007", "+3", "1"]
    first = table(
        [["Account", None], "Text|Amount", *map(list, zip(hostile, amounts, strict=True))], 2, spans={(0, 0): (1, 2)}
    )
    again = table([["Account", None], "Text|Amount", "Later|9"], 2, continues=True, spans={(0, 0): (1, 2)})
    pages = pages_of(
        [Block("heading", box_at(0, 900, 99, 30), "=<b>Title</b>", 1), first],
        again,
        table(["Odd|8"], 1, continues=True),
    )
    give(user, [replace(each, lines=[line_at(0, "text")]) for each in pages])
    expect(user.page.get_by_role("heading", level=3)).to_have_text("=<b>Title</b>")
    expect(user["#texts .heading"]).to_contain_text("Table, pages 1 to 3 · 11 rows")
    expect(user["#texts th"].first).to_have_attribute("colspan", "2")
    expect(user["#texts :is(img, b)"]).to_have_count(0)

    rows = [row.split("\t") for row in user.copy("#texts button").splitlines()]
    safe = ["'=1+1", "'@SUM(A1)", "'-2+3", '"""=A1"""', "a =B2 =C3", '"<img src=x>&amp;"', '"x;=1"']
    body = [*map(list, zip(safe, amounts, strict=True)), ["Later", "9"], ["Odd", "8"]]
    assert rows == [["Account", ""], ["Text", "Amount"], *body]
    pasted = ElementTree.fromstring(re.search("<table>.*</table>", user.copied_html())[0])
    assert {node.tag for node in pasted.iter()} == {"table", "tr", "th", "td"}
    assert [row[0].text for row in pasted][2:9] == [*safe[:3], '"=A1"', safe[4], *hostile[5:]]
    assert [cell.text for cell in pasted.iter() if cell.get("style")] == ["007"]
    assert not any(cell.startswith(("=", "@")) for cell in re.split("[\t\n]", user.copy("#copy-text")))


def test_a_copied_table_has_the_rows_of_the_download_once_the_server_answers(user):
    first = table(["Date|Details|Sum", "1 May|Rent ........|5.00", "2 May|Paid to|7.00"])
    rest = table(["Date|Detalls|Sum", "|Beacon|", "3 May|Fee|1.00"], continues=True)
    user.page.route("**/tables", lambda route: route.abort(), times=1)
    give(user, [replace(each, lines=[line_at(0, "text")]) for each in pages_of(first, rest)])
    rows = ["Date,Details,Sum", "1 May,Rent,5.00", "2 May,Paid to Beacon,7.00", "3 May,Fee,1.00"]
    assert user.copy("#texts button").replace("\t", ",").splitlines() == rows
    assert user.download("csv")[1].decode().splitlines() == rows


def test_places_to_check_are_marked_counted_and_stepped_through_over_pages_and_files(user):
    grid = table(["Item|Sum", "10 of 10|5.00"])
    lines = [line_at(50, "10", ("10", 0.5), "5.00"), line_at(300, ("smudge", 0.3), "fine")]
    warnings = [
        Notice("unread_text", "Some writing.", box_at(0, 700, 90, 30)),
        Notice("doubtful_number", "Misread?", box_at(100, 50, 90, 18)),
    ]
    first = Page(1, 800, 800, lines, warnings, blocks=[grid, Block("paragraph", lines[1].box, lines[1].text)])
    mismatch = Notice("balance_mismatch", "Does not add up.", box_at(0, 40, 400, 40))
    third = Page(3, 800, 800, [], [mismatch], blocks=[grid], rotation=90)
    give(user, [Page(1, 800, 800, [], [Notice("unknown_layout", "No layout.", None)], blocks=[])], "other.png")
    give(user, [first, Page(2, 800, 800, blocks=[]), third])
    expect(user["#files .warning"]).to_have_text(["4 to check", "1 to check"])
    expect(user["polygon.doubt"]).to_have_count(3)
    expect(user["#texts mark"]).to_have_text(["10", "smudge"])
    assert user["#texts td mark"].evaluate("mark => mark.previousSibling.data") == "10 of "

    steps = [
        ("n", "1 of 4, read as “10”. Misread?", ["10"]),
        ("n", "2 of 4, read as “smudge”.", ["smudge"]),
        ("n", "3 of 4. Some writing.", ["Some writing."]),
        ("n", "4 of 4. Does not add up.", ["10 of 10", "5.00"]),
        ("n", "1 of 1. No layout.", ["No layout."]),
        ("p", "4 of 4.", ["10 of 10", "5.00"]),
    ]
    for key, said, marked in steps:
        user.page.keyboard.press(key)
        expect(user["#doubt"]).to_contain_text(said)
        expect(user["#texts .current"]).to_have_text(marked)
        expect(user["#texts .unit:focus"]).to_have_count(1)
    expect(user["#page option:checked"]).to_have_text("Page 3 •")
    expect(user["#loupe polygon"]).to_have_attribute("points", "760,0 760,400 720,400 720,0")
    user.set(pages="")
    user["#options [name=pages]"].press("n")
    expect(user["#doubt"]).to_contain_text("4 of 4.")

    user["#page"].select_option("Page 1 •")
    user["#page"].press("n")
    expect(user["#doubt"]).to_contain_text("1 of 4")
    user["#texts p mark"].click()
    expect(user["#doubt"]).to_contain_text("2 of 4, read as “smudge”.")
    user["#picture polygon.doubt"].first.click(force=True)
    expect(user["#doubt"]).to_contain_text("1 of 4")
    for button, note in {"Download": "4 places to check, on pages 1, 3.", "Download all": "check in 2 files."}.items():
        user.press(button)
        expect(user["#downloads-note"]).to_contain_text(note)
        user.press("Close")


def test_stepping_brings_the_row_of_a_far_file_into_sight(user):
    give(user, [Page(1, 800, 800, [line_at(0, ("smudge", 0.3))])], "far.png")
    user.is_given([Page(1, 800, 800, picture=encoded(page(), "JPEG"))])
    user.pick_all({f"{number}.png": PNG for number in range(8)})
    expect(user.row("7.png")).to_contain_text("1 page · No text")
    expect(user.row("far.png")).not_to_be_in_viewport()
    user.page.keyboard.press("n")
    expect(user.row("far.png")).to_be_in_viewport()


def test_a_real_warning_is_counted_and_shown_on_its_page(user):
    user.pick("damaged.pdf", with_damaged_image(pdf(page("One"), page("Two")), 2))
    user.sees(["One"])
    expect(user["#doubt"]).to_contain_text("1 place to check.")
    user.press("Next place to check")
    expect(user["#warnings .current"]).to_contain_text("is damaged or cut short")
    expect(user["#picture polygon.doubt"]).to_have_class(LIT)
    expect(user["#next-doubt"]).to_be_focused()


@pytest.mark.parametrize("viewport", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_whatever_lights_up_is_in_sight_and_a_click_stays_lit(visit, served, new_key, viewport):
    user = visit(served, viewport=viewport).enter_key(new_key())
    user.set(task="sys")
    give(user, [Page(1, 400, 1600, [line_at(21 * row, f"Line{row}") for row in range(75)])])
    boxes, rows = user["#picture polygon"], user["#items li"]
    for pointed, lit, indexes in [(boxes, rows, (74, 0, 40)), (rows, boxes, (2, 73, 30))]:
        for index in indexes:
            pointed.nth(index).hover()
            expect(lit.nth(index)).to_have_class(LIT)
            assert lit.nth(index).evaluate(IN_SIGHT)
    for clicked, index in [(boxes, 31), (rows, 32)]:
        clicked.nth(index).click()
        user.press("Zoom")
        expect(user["#items .lit .text"]).to_have_text([f"Line{index}"])
        expect(boxes.nth(index)).to_have_class(LIT)
    user.press("Boxes")
    expect(boxes.first).to_have_css("opacity", "0")
    rows.nth(5).click()
    user.page.keyboard.press("Tab")
    expect(user["#previous"]).to_be_focused()


def test_a_form_has_coloured_fields_and_a_table_of_pairs(user):
    user.set(task="ser")
    user.pick("form.png", encoded(application()))
    user.sees([pair.replace(": ", ":", 1) for pair in APPLICATION_PAIRS], "#pairs tr")
    strokes = "boxes => new Set(boxes.map(box => getComputedStyle(box).stroke)).size"
    assert (
        user["#picture polygon:not(.doubt)"].evaluate_all(strokes)
        == len({*user["#items .badge"].all_text_contents()})
        > 1
    )
    user["#picture polygon.label-answer"].first.hover()
    expect(user["#pairs .lit"]).to_have_count(1)
    assert user.copy("#copy-text").splitlines() == APPLICATION_PAIRS


def test_a_form_without_pairs_gives_its_lines_and_says_so(user):
    user.set(task="ser")
    lines = [line_at(0, "Just", "words")]
    give(user, [Page(1, 400, 400, lines, entities=[Entity(0, "other", "Just words", 1, lines[0].box)], pairs=[])])
    expect(user["#read-note"]).to_contain_text("No question with an answer was found")
    assert (user.copy("#copy-text"), user.download("txt")[1]) == ("Just words\n", b"Just words\n")


def test_tasks_that_give_no_text_say_why_and_offer_no_empty_file(user):
    user.set(task="det")
    user.pick("sample.png", PNG)
    user.sees([re.compile(rf"Box {number}, \d+ . \d+ pixels") for number in (1, 2, 3)])
    expect(user["#read-note"]).to_contain_text("finds where the text is, and does not read it")
    expect(user["#copy-text"]).to_be_disabled()
    user.press("Download")
    expect(user["#formats [aria-disabled=false] b"]).to_have_text(["Pictures", "JSON"])
    user.press("Close")
    user.read_again(task="rec", model="digits")
    user.sees(["8"])
    expect(user["#read-note"]).to_contain_text("For a whole page, read it again as Tables and text.")
    user.read_again(task="structure")
    expect(user["#texts .block"].first).to_contain_text(SAMPLE_LINES[0])
    expect(user["#files li"]).to_have_count(1)
    user.press("Download")
    expect(user["[data-format=xlsx]:is([aria-disabled=true])"]).to_contain_text("No table was found")


def test_a_locked_pdf_is_paged_and_its_range_is_told_and_not_carried_over(user):
    sheets = pdf(page("One"), page("Skipped"), page("Three", "is turned").rotate(90, expand=True), page())
    user.set(task="sys", pages="1,3-4", dpi="150")
    user.pick("four.pdf", changed_pdf(sheets, encryption=pikepdf.Encryption(owner="öffne", user="öffne")))
    for password, cause in [("wrong", "The PDF is encrypted"), ("öffne", "The password is wrong")]:
        expect(user["#read-error"]).to_have_text(f"{cause}. Type its password to open it.")
        expect(user["#password"]).to_be_focused()
        user.page.keyboard.insert_text(password)
        user.page.keyboard.press("Enter")
    user.sees(["One"])
    expect(user["#page option"]).to_have_text(["Page 1", "Page 3", "Page 4"])
    expect(user["#page-total"]).to_have_text("of 4")
    expect(user["#read-note"]).to_contain_text("Only the chosen pages were read: 3 of 4 pages.")
    user.press("Next page")
    user.sees(["Three", "is turned"])
    upright = user["#picture polygon"].last.bounding_box()
    assert upright["width"] > upright["height"]
    user["#page"].select_option("Page 4")
    expect(user["#no-text"]).to_be_visible()
    expect(user["#next"]).to_be_disabled()

    user.press("Download")
    user["#upright"].check()
    name, searchable = user.download("pdf")
    assert (name, pdfium_text(searchable, "öffne").split()) == (
        "four (3 of 4 pages).pdf",
        ["One", "Three", "is", "turned"],
    )
    with pikepdf.open(io.BytesIO(searchable), password="öffne") as turned:
        assert turned.pages[2].Rotate == 90
    name, pictures = user.download("overlay")
    assert name.endswith(".overlay.zip") and len(zipfile.ZipFile(io.BytesIO(pictures)).namelist()) == 3

    user.pick("two.pdf", pdf(page("Eins"), page("Zwei")))
    user.sees(["Eins"])
    expect(user["#read-note"]).to_be_hidden()
    assert user.download("pdf")[0] == "two.pdf"
    assert [each["text"] for each in json.loads(user.download("json")[1])["pages"]] == ["Eins", "Zwei"]


def test_every_screen_fits_a_phone_and_follows_the_colour_scheme(visit, served):
    def fits():
        wider = "all => all.filter(one => one.scrollWidth > one.clientWidth).map(one => one.cloneNode().outerHTML)"
        assert user["html, main, .tray, .viewer, dialog"].evaluate_all(wider) == []

    user = visit(served, viewport=PHONE, color_scheme="dark").enter_key()
    give(user, pages_of(table(["A|B|C|D|E|F|G|H", "|".join(["1,000,000.00"] * 8)])), f"{'long' * 40}.png")
    expect(user["#download"]).to_be_in_viewport(ratio=1)
    for button in ("Download", "Read again", "Details"):
        user.press(button)
        fits()
        user.press("Close")
    user["#back"].click()
    expect(user["#files .open"]).to_be_focused()
    assert user[".top"].bounding_box()["height"] < 1.5 * user["nav"].bounding_box()["height"]
    fits()
    for view, content in {"Models": "#versions tr", "Device": "#trace li"}.items():
        user.press(view, "link")
        expect(user[content].first).to_be_visible()
        fits()
    expect(user["body"]).to_have_css("background-color", "rgb(17, 20, 25)")
    user.page.emulate_media(color_scheme="light")
    expect(user["body"]).to_have_css("background-color", "rgb(245, 246, 248)")
