"""Take the manual's screenshot of the web page: python -m tools.draw_page docs/page.png"""

import io
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import Image, ImageDraw, ImageFont

from tools.browser import chromium
from tools.weights import OCRSERVE, repository

ROWS = {
    "Name:": "Maria Lopez",
    "Company:": "Harbour Books Ltd",
    "Address:": "14 Quay Street, Boston",
    "Telephone:": "(212) 555-0147",
    "Date:": "12/03/2024",
    "Credit limit:": "$4,500",
}


def form() -> bytes:
    sheet = Image.new("L", (1000, 660), "white")
    pen = ImageDraw.Draw(sheet)
    pen.text((500, 80), "ACCOUNT APPLICATION", "black", ImageFont.load_default(40), anchor="mm")
    for row, (question, answer) in enumerate(ROWS.items()):
        for x, text in ((110, question), (340, answer)):
            pen.text((x, 170 + 72 * row), text, "black", ImageFont.load_default(28))
        pen.line((330, 214 + 72 * row, 890, 214 + 72 * row), "silver")
    sheet.save(png := io.BytesIO(), "PNG")
    return png.getvalue()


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
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.goto(address)
        page.select_option("#task", "ser")
        page.set_input_files("#file", {"name": "application.png", "mimeType": "image/png", "buffer": form()})
        page.get_by_text("Total", exact=True).wait_for()
        page.locator("#pairs tr").nth(1).hover()
        Image.open(io.BytesIO(page.screenshot(full_page=True))).save(sys.argv[1], optimize=True)
