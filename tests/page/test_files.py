"""Many files, and long ones."""

import io
import re
import zipfile

import pikepdf
import pytest
from playwright.sync_api import expect

from tests.support.commands import eventually
from tests.support.outputs import pdfium_text
from tests.support.pictures import encoded, failing_pdf, long_pdf, page

SCAN = encoded(page("Rent", size=(200, 100)))
# Just past the length from which a file is stored.
LONG = long_pdf(11)


def unpacked(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def stored(user, app):
    return app.get("/jobs", headers={"Authorization": f"Bearer {user.key}"}).json()["jobs"]


def test_a_text_file_and_scans_are_listed_and_come_in_one_archive(user):
    markup = "<img src=x onerror=alert(1)>.png"
    names = [markup, "a.png", "A.jpg", "../../up.png", "..\\C:\nul.png", "con.png", "_notes.png", "发票" * 99]
    assert user.send("dragover", {"a.png": b""})
    expect(user["#drop.dragged"]).to_be_visible()
    assert user.send("drop", {"0 notes.txt": b"Call the bank"} | dict.fromkeys(names[:3], SCAN))
    user.press("Models", "link")
    assert not user.send("paste", {})
    assert user.send("paste", dict.fromkeys(names[3:], SCAN))
    expect(user["#files-summary"]).to_have_text(re.compile(r"^\d files · 1 failed$"))
    expect(user.row("0 notes.txt")).to_contain_text("This is not a PNG")
    user.row(markup).locator(".open").click()
    user.sees(["Rent"])
    expect(user["#file-name"]).to_have_text(markup)
    expect(user["#read-view img"]).to_have_count(0)

    name, content = user.download("txt", "Download all")
    files = unpacked(content)
    assert name == "ocrserve-txt.zip"
    assert files.pop("_notes.txt").startswith("Left out: 0 notes.txt: This is not a PNG")
    stems = ["_img src=x onerror=alert(1)_", "A", "a (2)", "_/_/up", "__C__ul", "_con", "_notes (2)", "发票" * 33]
    assert files == {f"{stem}.txt": "Rent\n" for stem in stems}
    expect(user["#notice"]).to_contain_text("The archive has 8 files, and lacks 1.")
    user.press("Download all")
    expect(user["[data-format=xlsx]"]).to_be_disabled()


@pytest.mark.parametrize("way", ["chosen", "dropped"])
def test_a_folder_is_read_with_its_subfolders(user, tmp_path, way):
    for name in ("may/2.png", "may/10.png", "may/cards/2.png", "may/.DS_Store", "may/3.pdf.part"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(SCAN)
    expect(user["#choose"]).to_be_visible()
    if way == "chosen":
        user["#folder"].set_input_files(tmp_path / "may")
    else:
        session = user.page.context.new_cdp_session(user.page)
        data = {"items": [], "files": [str(tmp_path / "may")], "dragOperationsMask": 1}
        for kind in ("dragEnter", "dragOver", "drop"):
            session.send("Input.dispatchDragEvent", {"type": kind, "x": 600, "y": 300, "data": data})
    expect(user["#files .name"]).to_have_text(["may/2.png", "may/10.png", "may/cards/2.png"])
    expect(user["#notice"]).to_contain_text("Left out: 2 hidden or unfinished files.")
    expect(user["#files-summary"]).to_have_text("3 files")
    assert [*unpacked(user.download("md", "Download all")[1])] == ["may/2.md", "may/10.md", "may/cards/2.md"]


def test_no_mistake_or_reload_discards_a_reading_in_silence(user, tmp_path):
    (file := tmp_path / "gone.png").write_bytes(SCAN)
    expect(user["#choose"]).to_be_visible()
    user["#file"].set_input_files(file)
    user.sees(["Rent"])
    mistakes = {
        "empty.png": (b"", "The file is empty. Copy or scan it again."),
        "large.png": (SCAN + bytes(2 << 20), "takes 1 MiB. Send a smaller file, or raise --max-upload-mib."),
        "half.pdf": (failing_pdf(), "Page 2 has an image of 60000 x 60000"),
    }
    for name, (content, message) in mistakes.items():
        user.pick(name, content)
        expect(user["#read-error"]).to_contain_text(message)
    user.sees(["One"])
    expect(user["#read-note"]).to_contain_text("Stopped after 1 of 2 pages.")

    user.row("gone.png").locator(".open").click()
    user.read_again(pages="first")
    expect(user["#read-error"]).to_contain_text("write pages like 1-3")
    file.unlink()
    user.read_again(pages="")
    expect(user["#read-error"]).to_contain_text("has changed or moved. Choose it again.")
    user.row("gone.png").last.locator(".open").click()
    user.sees(["Rent"])

    user.agrees = False
    with user.page.expect_event("dialog"):
        user.page.evaluate("setTimeout(() => location.reload())")
    user.press("Remove all")
    user.sees(["Rent"])
    assert user.questions == [
        "beforeunload",
        "The reading of 2 files has not been downloaded, and will be lost. Go on?",
    ]
    user.agrees = True
    user.press("Remove all")
    expect(user["#files li"]).to_have_count(0)


def test_a_long_file_is_stored_outlasts_its_tab_and_can_be_erased(user, visit, served, folder, app, new_key):
    expect(user["#storage"]).to_contain_text("over 10 pages are stored on the server")
    user.pick("held.pdf", LONG)
    expect(user["#progress-text"]).to_have_text("Read 2 of 11 pages")
    expect(user["#stored"]).to_contain_text("Stored on the server, which goes on reading")
    user.page.reload()
    expect(user.row("held.pdf")).to_contain_text("Read 2 of 11 pages")
    assert user.questions == []
    user.page.close()
    (folder / "held.pdf").touch()

    other = visit(served).enter_key(new_key("admin"))
    expect(other["#choose"]).to_be_visible()
    expect(other["#files li"]).to_have_count(0)
    key, user = user.key, visit(served)
    user.page.route("**/result?*", lambda route: route.abort())
    user.enter_key(key)
    expect(user.row("held.pdf")).to_contain_text("11 pages · Open it to see what to check")
    user.page.unroute("**/result?*")
    user.sees(["Again"])
    expect(user["#stored"]).to_contain_text("Stored on the server until")
    user["#page"].select_option("Page 11")
    expect(user["#picture image"]).to_have_attribute("href", re.compile("^blob:"))
    assert any(url.endswith("/pages/11/picture") for url in user.requests)
    name, searchable = user.download("pdf")
    assert (name, pdfium_text(searchable).split()) == ("held.pdf", ["Again"] * 11)
    user.press("Erase")
    expect(user["#files li"]).to_have_count(0)
    assert user.questions == ["held.pdf will be erased from the server, with the text. Go on?"]
    assert stored(user, app) == []


def test_a_failed_job_says_why_and_is_erased_when_its_file_is_read_again(user, app):
    with pikepdf.open(io.BytesIO(failing_pdf())) as bad, pikepdf.open(io.BytesIO(LONG)) as long:
        bad.pages.extend(long.pages)
        bad.save(content := io.BytesIO())
    user.pick("bad.pdf", content.getvalue())
    expect(user["#read-error"]).to_contain_text("Page 2 has an image")
    assert [job["state"] for job in stored(user, app)] == ["failed"]
    user.read_again(pages="1")
    user.sees(["One"])
    eventually(lambda: stored(user, app) == [])


def test_a_stopped_job_keeps_its_pages_and_says_so_after_a_download(user, app):
    user.pick("held long.pdf", long_pdf(150))
    expect(user["#progress-text"]).to_have_text("Read 2 of 150 pages")
    assert 0 < user["#progress"].evaluate("bar => bar.position") < 1
    expect(user["#download"]).to_be_disabled()
    user.press("Stop")
    user.sees(["Again"])
    expect(user["#read-again"]).to_be_focused()
    name, searchable = user.download("pdf")
    assert (name, pdfium_text(searchable).split()) == ("held long (2 of 150 pages).pdf", ["Again"] * 2)
    expect(user["#read-note"]).to_contain_text("Stopped after 2 of 150 pages.")
    expect(user["#page-total"]).to_have_text("of 150")
    expect(user["#stored"]).to_be_hidden()
    assert stored(user, app) == []
    assert "Stopped after 2 of 150" in unpacked(user.download("txt", "Download all")[1])["_notes.txt"]


def test_without_storing_pages_stream_in_and_a_stop_counts_as_cancelled(visit, served, app, new_key):
    def counts():
        return next(entry for entry in app.get("/models/stats").json()["versions"] if entry["name"] == "structure")

    user, before = visit(served).enter_key(new_key("admin")), counts()
    user.set(keep=False)
    expect(user["#storage"]).to_contain_text("keeps no copy")
    user.pick("long.pdf", long_pdf(1500))
    expect(user["#page option"].nth(1)).to_be_attached()
    user.press("Stop")
    expect(user["#read-note"]).to_have_text(re.compile(r"^Stopped after \d+ of 1,500 pages\.[^.]*\.$"))
    assert user.download("txt")[1].split() == [b"Again"] * user["#page option"].count()
    assert all(job["source"] != "long.pdf" for job in stored(user, app))
    eventually(lambda: counts()["cancelled"] == before["cancelled"] + 1)
    user.press("Models", "link")
    for name, count in {"Failed": before["failed"], "Cancelled": before["cancelled"] + 1}.items():
        expect(user[f"[data-model='structure:1'] [data-name={name}]"]).to_have_text(str(count))
