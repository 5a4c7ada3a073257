"""Draw the manual's form: python -m tools.draw_form docs/form.png"""

import sys

from PIL import Image, ImageDraw, ImageFont

ROWS = {
    "Name:": "Maria Lopez",
    "Company:": "Harbour Books Ltd",
    "Address:": "14 Quay Street, Boston",
    "Telephone:": "(212) 555-0147",
    "Date:": "12/03/2024",
    "Credit limit:": "$4,500",
}

if __name__ == "__main__":
    sheet = Image.new("L", (1000, 660), "white")
    pen = ImageDraw.Draw(sheet)
    pen.text((500, 80), "ACCOUNT APPLICATION", "black", ImageFont.load_default(40), anchor="mm")
    for row, (question, answer) in enumerate(ROWS.items()):
        for x, text in ((110, question), (340, answer)):
            pen.text((x, 170 + 72 * row), text, "black", ImageFont.load_default(28))
        pen.line((330, 214 + 72 * row, 890, 214 + 72 * row), "silver")
    sheet.save(sys.argv[1], optimize=True)
