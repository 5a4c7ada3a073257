import json
import re

import httpx
import pikepdf
import pytest
from playwright.sync_api import expect

from tests.support.commands import eventually
from tests.support.forms import APPLICATION_PAIRS, application
from tests.support.outputs import pdfium_text
from tests.support.pictures import (
    SAMPLE,
    SAMPLE_LINES,
    changed_pdf,
    encoded,
    failing_pdf,
    long_pdf,
    page,
    pdf,
    with_damaged_image,
)

PNG = SAMPLE.read_bytes()
LIT = re.compile(r"\blit\b")


@pytest.fixture
def user(visit, lite_server):
    return visit(lite_server)


def test_boxes_and_lines_light_each_other_by_pointer_and_keyboard(user):
    user.pick("sample.png", PNG)
    user.sees(SAMPLE_LINES)
    boxes, rows = user["polygon"], user["#items li"]
    found = httpx.post(f"{user.origin}/detect", files={"file": PNG}).json()["polys"]
    assert [box.get_attribute("points") for box in boxes.all()] == [" ".join(f"{x},{y}" for x, y in b) for b in found]
    expect(user["#timings dt"]).to_have_text(["Decode", "Detect", "Recognise", "Total", "Device", "Models"])
    boxes.nth(1).hover()
    expect(user["#items .lit .text"]).to_have_text([SAMPLE_LINES[1]])
    rows.nth(2).hover()
    expect(boxes.nth(2)).to_have_class(LIT)
    boxes.nth(1).click()
    expect(rows.nth(1)).to_be_focused()
    for key, index in [("ArrowDown", 2), ("Home", 0), ("ArrowUp", 0), ("End", 2), ("ArrowUp", 1)]:
        user.page.keyboard.press(key)
        expect(boxes.nth(index)).to_have_class(LIT)
        expect(user["polygon.lit"]).to_have_count(1)
    user.page.keyboard.press("Tab")
    expect(user["summary"]).to_be_focused()

    before = user["#picture svg"].bounding_box()["width"]
    user.press("Zoom")
    assert user["#picture svg"].bounding_box()["width"] > 2 * before
    user.press("Boxes")
    expect(boxes.first).to_have_css("opacity", "0")


def test_dropped_and_pasted_markup_stays_text(user):
    name, text = "<img src=x onerror=alert(1)>.png", "<b>Bold</b>"
    assert user.send("dragover", [name], b"")
    expect(user["#drop.dragged"]).to_be_visible()
    assert user.send("drop", [name, "second.png"], encoded(page(text)))
    user.sees([text])
    expect(user["#file-name"]).to_have_text(name)
    expect(user["#read-note"]).to_contain_text("took the first")
    assert not user.send("paste", [], b"")
    user.press("Models", "link")
    assert user.send("paste", [name], b"<html>Please sign in</html>")
    expect(user["#read-error"]).to_have_text(re.compile(rf"{re.escape(name)}: this is not a PNG.*Convert it"))
    expect(user["#read-error"]).to_be_visible()
    expect(user["#result"]).to_be_hidden()
    expect(user["#read-view :is(img, b)"]).to_have_count(0)


def test_a_form_has_coloured_entities_and_a_table_of_pairs(user):
    user["#task"].select_option("ser")
    user.pick("form.png", encoded(application()))
    expect(user["#pairs tr"]).to_have_text([pair.replace(": ", ":", 1) for pair in APPLICATION_PAIRS])
    strokes = "boxes => boxes.map(box => getComputedStyle(box).stroke)"
    labels, colours = user["#items .badge"].all_text_contents(), user["polygon"].evaluate_all(strokes)
    assert len({*zip(labels, colours, strict=True)}) == len({*labels}) == len({*colours}) >= 2
    user["#pairs tr"].first.hover()
    expect(user["polygon.lit"]).to_have_count(2)
    user["polygon.label-answer"].first.hover()
    expect(user["#pairs .lit"]).to_have_text("Name:Maria Lopez")
    assert user.copy("#copy-text").splitlines() == APPLICATION_PAIRS

    user["#task"].select_option("det")
    expect(user["#items .text"].first).to_have_text("Line 1, not read")
    expect(user["#pairs-part"]).to_be_hidden()
    expect(user["#save-json"]).to_be_enabled()
    expect(user["#save-pdf"]).to_be_disabled()


def test_a_locked_pdf_is_paged_and_downloaded_as_the_server_gives_it(user, lite_server):
    sheets = pdf(page("One"), page("Skipped"), page("Three", "is turned").rotate(90, expand=True), page())
    content = changed_pdf(sheets, encryption=pikepdf.Encryption(owner="öffne", user="öffne"))
    fields = {"pages": "1,3-4", "dpi": "150"}
    for name, value in fields.items():
        user[f"#{name}"].fill(value)
    user.pick("scan.pdf", content)
    for password, cause in [("wrong", "the PDF is encrypted"), ("öffne", "the password is wrong")]:
        expect(user["#read-error"]).to_have_text(f"scan.pdf: {cause}. Type it under PDF password, and press Enter.")
        user.page.keyboard.insert_text(password)
        user.page.keyboard.press("Enter")
    user.sees(["One"])
    expect(user["#page option"]).to_have_text(["Page 1", "Page 3", "Page 4"])
    user.press("Next page")
    user.sees(["Three", "is turned"])
    upright = user["polygon"].last.bounding_box()
    assert upright["width"] > upright["height"]
    user.press("Previous page")
    user.sees(["One"])
    user["#page"].select_option("Page 4")
    expect(user["#no-text"]).to_be_visible()
    expect(user["#next"]).to_be_disabled()

    def served(name):
        files, data = {"file": ("scan.pdf", content)}, fields | {"password": "öffne"}
        return httpx.post(f"{user.origin}/read?format={name}", files=files, data=data)

    assert user.download("txt") == ("scan.pdf.txt", served("txt").content)
    name, document = user.download("JSON")
    untimed = {"time_profile": None}
    assert (name, json.loads(document) | untimed) == ("scan.pdf.json", served("json").json() | untimed)
    read = lite_server.metric("ocrserve_pages_total")
    name, searchable = user.download("Searchable PDF")
    assert (name, pdfium_text(searchable, "öffne").split()) == ("scan.pdf.pdf", ["One", "Three", "is", "turned"])
    assert lite_server.metric("ocrserve_pages_total") == read
    # As on a page that comes over plain HTTP from another host.
    user.page.evaluate("navigator.clipboard.writeText('').then(() => { navigator.clipboard.writeText = null })")
    user.press("Copy text")
    expect(user["#copy-text"]).to_have_text("Copied")
    assert user.page.evaluate("navigator.clipboard.readText()").split() == ["One", "Three", "is", "turned"]


def test_a_long_pdf_is_sent_once_and_cancelling_stops_the_server(user, lite_server):
    cancelled = lite_server.metric("nv_inference_request_failure", reason="CANCELED")
    user.pick("long.pdf", long_pdf(1500))
    expect(user["#page option"].nth(2)).to_be_attached()
    expect(user["#progress-text"]).to_have_text(re.compile(r"Read \d+ of 1,500 pages"))
    assert 0 < user["#progress"].evaluate("bar => bar.position") < 1
    expect(user["#save-txt"]).to_be_disabled()
    user.press("Cancel")
    expect(user["#read-note"]).to_contain_text("Stopped after")
    expect(user["#read-again"]).to_be_focused()
    eventually(lambda: lite_server.metric("nv_inference_request_failure", reason="CANCELED") > cancelled)
    assert user.download("txt")[1].split() == [b"Again"] * user["#page option"].count()
    assert sum("/read?" in url for url in user.requests) == 1


def test_mistakes_come_with_their_remedy(user, tmp_path):
    user.pick("empty.png", b"")
    expect(user["#read-error"]).to_contain_text("empty.png: the file is empty. Copy or scan it again.")
    user.pick("half.pdf", failing_pdf())
    expect(user["#read-error"]).to_contain_text("half.pdf: page 2 has an image of 60000 x 60000")
    user.sees(["One"])
    (file := tmp_path / "gone.png").write_bytes(PNG)
    user["#pages"].fill("first")
    user["#file"].set_input_files(file)
    expect(user["#read-error"]).to_contain_text("write pages like 1-3")
    file.unlink()
    user.press("Read again")
    expect(user["#read-error"]).to_contain_text("has changed or moved. Choose a file again.")


def test_tasks_that_read_no_text_offer_no_empty_files_in_silence(user):
    user["#task"].select_option("det")
    user.pick("sample.png", PNG)
    user.sees([f"Line {number}, not read" for number in (1, 2, 3)])
    expect(user["#outputs [aria-disabled=false]"]).to_have_text(["JSON"])
    user["#task"].select_option("rec")
    expect(user["#read-note"]).to_contain_text("for a page, choose Text (sys)")


def test_every_view_fits_a_phone_and_follows_the_colour_scheme(visit, lite_server):
    user = visit(lite_server, viewport={"width": 320, "height": 640}, color_scheme="dark")
    overflow = "document.documentElement.scrollWidth - innerWidth"
    user.pick(f"{'long' * 40}.pdf", long_pdf(1500))
    user["summary"].click()
    assert user.page.evaluate(overflow) <= 0
    user.press("Cancel")
    for view, content in {"Models": "#versions tr", "Device": "#trace li"}.items():
        user.press(view, "link")
        expect(user[content].first).to_be_visible()
        assert user.page.evaluate(overflow) <= 0
    expect(user["body"]).to_have_css("background-color", "rgb(17, 20, 25)")
    user.page.emulate_media(color_scheme="light")
    expect(user["body"]).to_have_css("background-color", "rgb(245, 246, 248)")
    eventually(lambda: not lite_server.metric("ocrserve_requests_in_flight"))


def test_warnings_are_counted_for_the_file_and_marked_on_their_page(user):
    user.pick("damaged.pdf", with_damaged_image(pdf(page("One"), page("Two")), 2))
    user.sees(["One"])
    expect(user["#read-doubts"]).to_have_text("1 place to check, on page 2.")
    expect(user["#warnings-part"]).to_be_hidden()
    user.press("Next page")
    user["#warnings li"].hover()
    expect(user["polygon.label-warning"]).to_have_class(LIT)
    user.pick("sample.png", PNG)
    user.sees(SAMPLE_LINES)
    expect(user["#read-doubts"]).to_be_hidden()
