"""Generated pages of figures, each in another font, size, pitch, shading, resolution and scan quality."""

import io
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from tools.synthetic import WORDS

A4_INCHES = 8.27, 11.69
POINTS_PER_INCH = 72

# Each kind of column: its width in ems, whether it is set flush right, and what a cell holds.
COLUMNS: dict[str, tuple[float, bool, Callable[[random.Random], str]]] = {
    "date": (3.2, False, lambda pick: f"{pick.randint(1, 28):02}/{pick.randint(1, 12):02}"),
    "text": (13, False, lambda pick: " ".join(pick.choices(WORDS, k=3))[: pick.randint(8, 18)].strip().upper()),
    "code": (1.8, False, lambda pick: pick.choice(["SG", "GB", "FR", "US", "DE", "CR"])),
    "digit": (0.7, True, lambda pick: str(pick.randint(0, 9))),
    "count": (2, True, lambda pick: str(int(10 ** pick.uniform(0.5, 2.5)))),
    "price": (3.2, True, lambda pick: f"{10 ** pick.uniform(0, 1.3):.2f}"),
    "amount": (6.2, True, lambda pick: f"{pick.choice([1, 1, -1]) * 10 ** pick.uniform(0, 4.3):,.2f}"),
    "sparse": (4, True, lambda pick: pick.choice(["", f"{10 ** pick.uniform(0, 2.5):.2f}"])),
}


@dataclass(frozen=True)
class Style:
    font: Path | None
    """Without one, it is Pillow's own."""
    points: float = 9
    pitch: float = 1.2
    """From row to row, in ems."""
    gap: float = 3
    """Between columns, in ems."""
    lining: str = "plain"
    dpi: int = 200
    quality: str = "clean"
    degrees: float = 0

    @classmethod
    def drawn(cls, pick: random.Random, fonts: Sequence[Path]) -> "Style":
        quality = pick.choice(["clean", "scan", "scan", "bilevel"])
        return cls(
            pick.choice([None, *fonts]),
            pick.choice([6, 7, 8, 8, 9, 10, 11]),
            pick.choice([1.0, 1.1, 1.15, 1.2, 1.3, 1.5]),
            pick.choice([1.5, 2, 3, 5]),
            pick.choice(["plain", "plain", "shaded", "ruled"]),
            pick.choice([200, 300] if quality == "bilevel" else [150, 200, 200, 300]),
            quality,
            0 if quality == "clean" else round(pick.uniform(-2, 2), 1),
        )

    def __str__(self) -> str:
        type_ = f"{self.font.stem if self.font else 'Aileron'}-{self.points}pt-pitch{self.pitch}-gap{self.gap}"
        return f"{type_}-{self.lining}-{self.dpi}dpi-{self.quality}"


def write_pages(folder: Path, seeds: Sequence[int], fonts: Sequence[Path]) -> None:
    """Write NAME.png, and its rows as NAME.txt."""
    for seed in seeds:
        pick = random.Random(seed)
        style = Style.drawn(pick, fonts)
        kinds = ["date", "text", *pick.choices([kind for kind in COLUMNS if kind != "text"], k=pick.randint(3, 8))]
        page, rows = table(style, kinds, pick.choice([6, 15, 25]), pick)
        page.save(folder / f"{seed}-{style}.png", compress_level=1)
        (folder / f"{seed}-{style}.txt").write_text("\n".join(" ".join(row) for row in rows), "utf-8")


def table(style: Style, kinds: Sequence[str], count: int, pick: random.Random) -> tuple[Image.Image, list[list[str]]]:
    """Return an A4 page and the cells of its rows. Columns that do not fit are left out."""
    page = Image.new("L", (round(A4_INCHES[0] * style.dpi), round(A4_INCHES[1] * style.dpi)), 255)
    draw, em = ImageDraw.Draw(page), style.points * style.dpi / POINTS_PER_INCH
    font = ImageFont.truetype(style.font, em) if style.font else ImageFont.load_default(em)
    margin, gap, rule = style.dpi / 2, style.gap * em, max(1, style.dpi // 150)
    pitch = em * max(style.pitch, 1.2 if style.lining == "ruled" else 0)
    edges = margin + np.cumsum([0, *(COLUMNS[kind][0] * em + gap for kind in kinds)])
    edges = edges[edges < page.width - margin].tolist()
    rows: list[list[str]] = [[] for _ in range(count)]
    for index, row in enumerate(rows):
        top = margin + index * pitch
        if style.lining == "shaded" and index % 2:
            draw.rectangle((margin, top, edges[-1], top + pitch), 215)
        for kind, left, right in zip(kinds, edges, edges[1:], strict=False):
            _, flush_right, write = COLUMNS[kind]
            if style.lining == "ruled":
                draw.rectangle((left, top, right + rule - 1, top + pitch + rule - 1), outline=0, width=rule)
            if text := write(pick):
                x, anchor = (right - gap / 2, "rs") if flush_right else (left + gap / 2, "ls")
                draw.text((x, top + pitch / 2 + 0.36 * em), text, 0, font, anchor)
                row.append(text)
    return page if style.quality == "clean" else scanned(page, style, pick), rows


def scanned(page: Image.Image, style: Style, pick: random.Random) -> Image.Image:
    shades = np.asarray(page.rotate(style.degrees, Image.Resampling.BILINEAR, fillcolor=255), np.float32)
    shades = cv2.GaussianBlur(shades, (0, 0), pick.uniform(0.4, 0.8) * style.dpi / 200) * 0.85 + 25
    shades += pick.uniform(3, 9) * np.random.default_rng(pick.getrandbits(32)).standard_normal(shades.shape, np.float32)
    if style.quality == "bilevel":
        return Image.fromarray(shades > 155)
    Image.fromarray(np.clip(shades, 0, 255).astype(np.uint8)).save(file := io.BytesIO(), "JPEG", quality=60)
    return Image.open(file)
