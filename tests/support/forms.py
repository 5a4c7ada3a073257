"""Forms with known fields, and their label files."""

import json
import random

from PIL import ImageFont

from tests.support.typesetting import sheet

EM = 22
APPLICATION = [
    (230, 30, "ACCOUNT APPLICATION", 32),
    (40, 120, "Name: Maria Lopez"),
    (470, 120, "Date: 12/03/2024"),
    (40, 180, "Company:"),
    (200, 180, "Harbour Books Ltd"),
    (40, 240, "Telephone:"),
    (200, 240, "(212) 555-0147"),
    (40, 300, "Comments:"),
    (200, 300, "Please send the new cards and the monthly"),
    (200, 326, "statements to our office in Boston."),
]
APPLICATION_PAIRS = [
    "Name: Maria Lopez",
    "Date: 12/03/2024",
    "Company: Harbour Books Ltd",
    "Telephone: (212) 555-0147",
    "Comments: Please send the new cards and the monthly statements to our office in Boston.",
]
NAMES = ["Anna", "Omar", "Wei", "Lucy", "Pedro", "Ingrid", "Tom", "Sara", "Ivan", "Nora"]
SURNAMES = ["Berg", "Khan", "Chen", "Moore", "Silva", "Novak", "Hall", "Dubois", "Sato", "Weber"]


def application():
    return sheet((800, 420), APPLICATION, EM)


def segment(x, y, text, label):
    left, top, right, bottom = ImageFont.load_default(EM).getbbox(text)
    corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
    return {"transcription": text, "points": [[x + a, y + b] for a, b in corners], "difficult": False, "key_cls": label}


def slip(seed):
    """Return a payment slip, and the segments of its three fields. Their captions are left unlabelled."""
    chance = random.Random(seed)
    rows = [
        ("Pay to", f"{chance.choice(NAMES)} {chance.choice(SURNAMES)}", "payee"),
        ("Amount", f"{chance.randint(10, 999)}.{chance.randint(10, 99)}", "total"),
        ("Reference", f"RF{chance.randint(10_000, 99_999)}", "reference"),
    ]
    chance.shuffle(rows)
    items, segments, x = [(20, 10, "Payment slip")], [], chance.randint(15, 60)
    for row, (caption, value, label) in enumerate(rows):
        y, after = 55 + 42 * row, round(ImageFont.load_default(EM).getlength(caption)) + chance.choice([9, 9, 70])
        items += [(x, y, caption), (x + after, y, value)]
        segments.append(segment(x + after, y, value, label))
    return sheet((420, 192), items, EM), segments


def write_slips(folder, count):
    """As PPOCRLabel saves them."""
    folder.mkdir()
    with (folder / "Label.txt").open("w", encoding="utf-8") as labels:
        for seed in range(count):
            image, segments = slip(seed)
            image.save(folder / f"{seed}.png")
            labels.write(f"{folder.name}/{seed}.png\t{json.dumps(segments)}\n")
    return folder


def write_questions(file, count, labels=("question", "answer")):
    """XFUND-style lines of linked pairs, without images."""
    with file.open("w", encoding="utf-8") as lines:
        for page in range(count):
            chance, segments = random.Random(page), []
            for row, key in enumerate(chance.sample(["Name:", "Agent:", "Witness:", "Manager:", "Owner:"], 4)):
                texts, link = (key, f"{chance.choice(NAMES)} {chance.choice(SURNAMES)}"), [[2 * row, 2 * row + 1]]
                for side in (0, 1):
                    drawn = segment(20 + 150 * side, 20 + 40 * row, texts[side], labels[side])
                    segments.append(drawn | {"id": 2 * row + side, "linking": link})
            lines.write(json.dumps({"page": f"{page}.png", "segments": segments}) + "\n")
    return file
