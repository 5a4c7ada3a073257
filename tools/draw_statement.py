"""Draw the README's statement: python -m tools.draw_statement docs/statement.png"""

import sys

from PIL import Image, ImageDraw, ImageFont

# Where each column is anchored, and on which side.
COLUMNS = [(30, "l"), (150, "l"), (620, "r"), (760, "r"), (920, "r")]
ROWS = [
    ["Date", "Details", "Paid out", "Paid in", "Balance"],
    ["1 May", "Brought forward", "", "", "2,410.00"],
    ["3 May", "Harbour Books Ltd, payment\nof invoice 2041", "1,284.50", "", "1,125.50"],
    ["9 May", "Salary", "", "3,200.00", "4,325.50"],
    ["", "Linden Grocers", "86.15", "", "4,239.35"],
    ["21 May", "Beacon Energy", "142.90", "", "4,096.45"],
]

if __name__ == "__main__":
    pen = ImageDraw.Draw(page := Image.new("L", (950, 420), "white"))
    pen.text((30, 25), "Example Savings Bank", "black", ImageFont.load_default(34))
    pen.line([30, 138, 920, 138], "black", 2)
    top = 104
    for row in ROWS:
        for (x, side), text in zip(COLUMNS, row, strict=True):
            pen.text((x, top), text, "black", ImageFont.load_default(22), anchor=f"{side}a")
        top += 44 + 26 * row[1].count("\n")
    page.save(sys.argv[1], optimize=True)
