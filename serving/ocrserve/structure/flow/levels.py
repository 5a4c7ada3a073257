"""The levels of a document's headings, from their sizes, their numbers and their weight."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ocrserve.document.tree import Block, Page
from ocrserve.structure.flow.wording import SECTION

# Sizes within this ratio are one, on a typed page and on a scan.
SAME_TYPED, SAME_SCANNED = 1.04, 1.12
MAX_LEVEL = 6


def with_levels(pages: Sequence[Page]) -> list[Page]:
    headings = [block for page in pages for block in page.blocks or [] if block.type == "heading" and block.size]
    scanned = 2 * sum(line.origin == "ocr" for page in pages for line in page.lines) > sum(len(p.lines) for p in pages)
    levels = _levels(headings, SAME_SCANNED if scanned else SAME_TYPED)
    return [
        replace(
            page, blocks=[replace(block, level=levels[block]) if block in levels else block for block in page.blocks]
        )
        if page.blocks
        else page
        for page in pages
    ]


def _levels(headings: Sequence[Block], same: float) -> dict[Block, int]:
    depths = {heading: _depth(heading.text) for heading in headings}
    sizes = {heading: heading.size or 0 for heading in headings}
    # Those that are numbered 1.1, 1.2 and 2.1 are of one level, whatever was measured.
    numbered = defaultdict(list)
    for heading in headings:
        if depths[heading] > 1:
            numbered[depths[heading]].append(heading)
    for group in numbered.values():
        sizes |= dict.fromkeys(group, statistics.median(sizes[heading] for heading in group))
    classes: list[list[Block]] = []
    for heading in sorted(headings, key=lambda heading: -sizes[heading]):
        if not classes or sizes[classes[-1][len(classes[-1]) // 2]] > same * sizes[heading]:
            classes.append([])
        classes[-1].append(heading)
    ranks: dict[Block, tuple[int, int, bool]] = {}
    for rank, members in enumerate(classes):
        # One without a number goes with the highest that look like it.
        looks: dict[bool | None, int] = {}
        for heading in sorted(members, key=lambda heading: -depths[heading]):
            if depths[heading]:
                looks[heading.bold] = depths[heading]
        for heading in members:
            depth = depths[heading] or looks.get(heading.bold)
            ranks[heading] = (
                (rank, depth, False) if depth else (rank, 0 if heading.bold else MAX_LEVEL, not heading.text.isupper())
            )
    order = {rank: level for level, rank in enumerate(sorted(set(ranks.values())), 1)}
    return {heading: min(order[rank], MAX_LEVEL) for heading, rank in ranks.items()}


def _depth(text: str) -> int:
    """Return 2 for "3.1 Scope", and 0 without a number."""
    if not (section := SECTION.match(text)):
        return 0
    return 2 if section["bracketed"] else 1 + (section["decimal"] or "").count(".")
