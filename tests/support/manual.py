"""The README and the pages under docs/, taken apart."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
README, DOCS = ROOT / "README.md", ROOT / "docs"
PAGES = [README, *sorted(DOCS.glob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    language: str
    text: str


def blocks(page):
    return [Block(*found) for found in FENCED.findall(page.read_text("utf-8"))]


def prose(page):
    return FENCED.sub("", page.read_text("utf-8"))


def rows(page):
    """The cells of every table's rows, heads included."""
    lines = (line for line in prose(page).splitlines() if line.startswith("|"))
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]


def commands(script):
    """Split a shell block into commands that can run one by one, and drop its comments."""
    joined = re.sub(r"(?<=\|)\n|\\\n", " ", re.sub(r"\s+# .*", "", script))
    return [command.strip().removeprefix(".venv/bin/") for command in re.split(r"\n| && ", joined) if command.strip()]
