"""Every word that was read is in exactly one block or cell."""

import random
import re
from collections import Counter
from itertools import count

import pytest

from tests.support.layouts import HEIGHT, WIDTH, Layout, analysed

# No line ends in a hyphen, which joining may take away.
OPENINGS = ["", "", "", "1. ", "2.1 ", "- ", "(a) ", "* ", "Page ", "Figure 3 ", "Total: ", "A "]


class Scribe:
    """It fills a page at random. Words are numbered, so that one cannot stand in for another."""

    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), count()

    def words(self, most):
        stems = self.random.choices(["mill", "Lane", "of", "ORCHARD", "河", "4.", "7,"], k=self.random.randint(1, most))
        return " ".join(f"{stem}{next(self.numbers) % 100:02}" for stem in stems) + self.random.choice(
            ["", "", ".", ":"]
        )

    def page(self, with_tables):
        layout, pick = Layout(), self.random
        layout.line(60, 40, "The same on every page", 11)
        layout.line(400, 1050, str(pick.randint(1, 3)))
        columns = pick.randint(1, 3)
        for x in range(60, WIDTH - 100, 740 // columns):
            y = pick.randint(70, 200)
            while y < pick.randint(300, 900):
                y = round(self.part(layout, x, y, columns, with_tables)) + pick.choice([0, 0, 10, 40])
        for _ in range(pick.choice([0, 0, 3, 40])):
            layout.line(
                pick.randint(0, WIDTH - 60), pick.randint(0, HEIGHT - 60), self.words(2), pick.choice([8, 14, 40])
            )
        pick.shuffle(layout.lines)
        return layout

    def part(self, layout, x, y, columns, with_tables):
        pick = self.random
        kind = pick.choice(["text", "text", "line", "table" if with_tables else "line"])
        if kind == "text":
            text = pick.choice(OPENINGS) + self.words(40)
            return layout.text(x, y, text, 80 // columns, pick.choice([11, 14, 14]), indent=pick.choice([0, 18]))
        if kind == "line":
            return layout.line(x, y, pick.choice(OPENINGS) + self.words(3), pick.choice([14, 24]), pick.random() < 0.5)
        rows = [[self.words(1) for _ in range(5 - columns)] for _ in range(pick.randint(2, 5))]
        bottom = layout.table(x, y, rows, 110)
        layout.rules = layout.rules if pick.random() < 0.7 else []
        return bottom


def words_of(texts):
    """Chinese is joined without spaces, so its sign ends a word too."""
    return Counter(word for text in texts for word in re.findall(r"河|[^\s河]+", text))


def check(pages):
    for page in pages:
        texts = [part.text for block in page.blocks for part in block.cells or [block]]
        assert words_of(texts) == words_of(line.text for line in page.lines)


@pytest.mark.parametrize("with_tables", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_on_generated_documents(seed, with_tables):
    scribe = Scribe(seed)
    degrees, origin = scribe.random.choice([0, 0, 2, -4, 90, 183]), scribe.random.choice(["pdf", "ocr"])
    check(analysed(*(scribe.page(with_tables) for _ in range(2)), degrees=degrees, origin=origin))


def test_the_documents_have_every_type_of_block():
    scribe = Scribe(0)
    types = {block.type for page in analysed(*(scribe.page(True) for _ in range(4))) for block in page.blocks}
    assert types >= {"heading", "paragraph", "list_item", "table", "page_header", "page_footer"}


def test_on_a_page_of_scattered_words():
    scribe, layout = Scribe(1), Layout()
    for _ in range(600):
        layout.line(scribe.random.randint(0, WIDTH - 40), scribe.random.randint(0, HEIGHT - 20), scribe.words(1), 8)
    check(analysed(layout))
