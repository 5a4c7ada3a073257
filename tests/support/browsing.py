"""Someone who uses the web page."""

from pathlib import Path

from playwright.sync_api import expect

KEY = "s3cret-of-the-page"
REPORT_VIOLATIONS = "addEventListener('securitypolicyviolation', (e) => console.error(`${e.violatedDirective} broken`))"
SEND_FILES = """([kind, names, content]) => {
    const data = new DataTransfer();
    for (const name of names) data.items.add(new File([new Uint8Array(content)], name));
    const settings = { bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data };
    return !document.body.dispatchEvent(new (kind === "paste" ? ClipboardEvent : DragEvent)(kind, settings));
}"""


class Visitor:
    def __init__(self, browser, origin, patience, **settings):
        self.origin, self.faults, self.requests = origin, [], []
        context = browser.new_context(permissions=["clipboard-read", "clipboard-write"], **settings)
        context.set_default_timeout(patience)
        context.on("request", lambda request: self.requests.append(request.url))
        self.page = context.new_page()
        self.page.add_init_script(REPORT_VIOLATIONS)
        self.page.on("pageerror", self.faults.append)
        self.page.on("console", self._note)
        # Listening only just before a key press could miss the dialog.
        self.page.on("filechooser", lambda _: None)
        self.page.goto(origin)

    def __getitem__(self, selector):
        return self.page.locator(selector)

    def enter_key(self, key=KEY):
        expect(self["#key"]).to_be_focused()
        self.page.keyboard.insert_text(key)
        self.page.keyboard.press("Enter")
        return self

    def press(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=True).click()

    def pick(self, name, content):
        with self.page.expect_file_chooser() as chooser:
            self.press("Choose a file")
        chooser.value.set_files({"name": name, "mimeType": "application/octet-stream", "buffer": content})

    def send(self, kind, names, content):
        """Drag, drop or paste files. Return whether the page took the event from the browser."""
        expect(self["#views"]).to_be_visible()
        return self.page.evaluate(SEND_FILES, [kind, names, list(content)])

    def sees(self, texts):
        """Wait until the reading has ended with these lines."""
        expect(self["#items .text"]).to_have_text(texts)
        expect(self["#result"]).to_be_visible()
        expect(self["#working"]).to_be_hidden()

    def download(self, button):
        with self.page.expect_download() as download:
            self.press(button)
        return download.value.suggested_filename, Path(download.value.path()).read_bytes()

    def copy(self, button):
        self.page.evaluate("navigator.clipboard.writeText('')")
        self[button].click()
        expect(self[button]).to_have_text("Copied")
        return self.page.evaluate("navigator.clipboard.readText()")

    def _note(self, message):
        # Chromium reports each refusal of the server like this.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.faults.append(message.text)
