"""Someone who uses the web page."""

import re
from pathlib import Path

from playwright.sync_api import expect

from ocrserve.document.codec import json_bytes
from ocrserve.outputs.txt import page_txt

KEY = "s3cret-of-the-page"
LAPTOP, PHONE = {"width": 1280, "height": 800}, {"width": 320, "height": 640}
LIT = re.compile(r"\blit\b")
REPORT_VIOLATIONS = "addEventListener('securitypolicyviolation', (e) => console.error(`${e.violatedDirective} broken`))"
# The page asks the server every two seconds, which each test would wait for.
HURRY = "const later = setTimeout; setTimeout = (act, ms, ...rest) => later(act, ms === 2000 ? 300 : ms, ...rest)"
SEND_FILES = """([kind, files]) => {
    const data = new DataTransfer();
    for (const [name, content] of files) data.items.add(new File([new Uint8Array(content)], name));
    const settings = { bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data };
    return !document.body.dispatchEvent(new (kind === "paste" ? ClipboardEvent : DragEvent)(kind, settings));
}"""


class Visitor:
    def __init__(self, browser, origin, patience, **settings):
        self.origin, self.faults, self.requests, self.questions, self.agrees = origin, [], [], [], True
        settings = {"viewport": LAPTOP} | settings
        context = browser.new_context(permissions=["clipboard-read", "clipboard-write"], **settings)
        context.set_default_timeout(patience)
        context.on("request", lambda request: self.requests.append(request.url))
        self.page = context.new_page()
        self.page.add_init_script(f"{REPORT_VIOLATIONS}; {HURRY}")
        self.page.on("pageerror", self.faults.append)
        self.page.on("console", self._note)
        self.page.on("dialog", self._answer)
        # Listening only just before a key press could miss the dialog.
        self.page.on("filechooser", lambda _: None)
        self.page.goto(origin)

    def __getitem__(self, selector):
        return self.page.locator(selector)

    def enter_key(self, key=KEY):
        expect(self["#key"]).to_be_focused()
        self.page.keyboard.insert_text(key)
        self.page.keyboard.press("Enter")
        self.key = key
        return self

    def press(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=True).click()

    def set(self, form="#options", **options):
        expect(self[form]).to_be_visible()
        self[f"{form} details"].evaluate("details => details.open = true")
        for name, value in options.items():
            field = self[f"{form} [name={name}]"]
            if isinstance(value, bool):
                field.set_checked(value)
            else:
                (field.select_option if name in ("task", "model") else field.fill)(value)

    def read_again(self, **options):
        self.press("Read again")
        self.set("#again-options", **options)
        self.press("Read")

    def pick(self, name, content):
        self.pick_all({name: content})

    def pick_all(self, files):
        with self.page.expect_file_chooser() as chooser:
            self.press("Choose files")
        kind = "application/octet-stream"
        chooser.value.set_files([{"name": name, "mimeType": kind, "buffer": data} for name, data in files.items()])

    def send(self, kind, files):
        """Drag, drop or paste files. Return whether the page took the event from the browser."""
        expect(self["#views"]).to_be_visible()
        return self.page.evaluate(SEND_FILES, [kind, [[name, list(content)] for name, content in files.items()]])

    def is_given(self, pages):
        """From now on, every reading gives these pages."""
        start = {"event": "start", "device": "cpu", "models": {}, "page_count": len(pages), "warnings": []}
        events = [start, *({"event": "page", "page": page, "txt": page_txt(page)} for page in pages)]
        events.append({"event": "end", "time_profile": {}, "page_count": len(pages)})
        body = b"".join(json_bytes(event) + b"\n" for event in events)
        self.page.route("**/read?*", lambda route: route.fulfill(body=body))

    def row(self, name):
        return self["#files li"].filter(has=self.page.get_by_text(name, exact=True))

    def sees(self, texts, selector="#texts .block, #items .text"):
        """Wait until the reading has ended with these blocks or lines."""
        expect(self[selector]).to_have_text(texts)
        expect(self["#result"]).to_be_visible()
        expect(self["#working"]).to_be_hidden()

    def download(self, format, button="Download"):
        if not self["#downloads"].is_visible():
            self.press(button)
        with self.page.expect_download() as download:
            self[f"[data-format={format}]"].click()
        expect(self["#downloads"]).to_be_hidden()
        return download.value.suggested_filename, Path(download.value.path()).read_bytes()

    def copy(self, button):
        self.page.evaluate("navigator.clipboard.writeText('')")
        self[button].click()
        expect(self[button]).to_have_text("Copied")
        return self.page.evaluate("navigator.clipboard.readText()")

    def copied_html(self):
        """As another program would get it."""
        self.page.evaluate("addEventListener('paste', (e) => window.pasted = e.clipboardData.getData('text/html'))")
        self.page.keyboard.press("ControlOrMeta+v")
        return self.page.evaluate("window.pasted")

    def _answer(self, dialog):
        self.questions.append(dialog.message or dialog.type)
        (dialog.accept if self.agrees else dialog.dismiss)()

    def _note(self, message):
        # Chromium reports each refusal of the server like this.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.faults.append(message.text)
