"""Draw the README's sample image: python -m tools.draw_sample docs/sample.png"""

import sys

from PIL import Image, ImageDraw, ImageFont

LINES = ["Invoice 2041", "Payee: Harbour Books Ltd", "Total 1,284.50"]

if __name__ == "__main__":
    page = Image.new("L", (480, 200), "white")
    for row, line in enumerate(LINES):
        ImageDraw.Draw(page).text((30, 25 + 55 * row), line, "black", ImageFont.load_default(32))
    page.save(sys.argv[1], optimize=True)
