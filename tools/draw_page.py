"""Take the manual's screenshot of the web page: python -m tools.draw_page docs/page.png"""

import io
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image

from tools.browser import chromium
from tools.weights import OCRSERVE, repository

FILES = [Path(__file__).parents[1] / "docs" / name for name in ("form.png", "sample.png", "statement.png")]


@contextmanager
def serving() -> Iterator[str]:
    """Yield the page's address."""
    with repository() as root:
        command = [*OCRSERVE, "serve", f"--repository={root}", "--http-port=0", "--grpc-port=0", "--app-port=0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                yield next(line.split()[1] for line in server.stdout or () if line.split()[0] == "App")
            finally:
                server.terminate()


if __name__ == "__main__":
    with serving() as address, chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 620})
        page.goto(address)
        page.locator("#choose").wait_for()
        page.set_input_files("#file", FILES)
        page.get_by_text(f"{len(FILES)} files", exact=True).wait_for(timeout=120_000)
        page.locator("#files .open").last.click()
        page.get_by_role("cell", name="1,284.50").hover()
        Image.open(io.BytesIO(page.screenshot())).save(sys.argv[1], optimize=True)
