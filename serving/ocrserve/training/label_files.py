"""Reading FUNSD folders, XFUND-style JSON lines and PPOCRLabel's Label.txt."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

from ocrserve.errors import InputError, blamed_on
from ocrserve.training.label_records import RecordError, page_of
from ocrserve.training.pages import LabelledPage

IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp"}
PPOCRLABEL_FILE = "label.txt"
KINDS = "a folder of FUNSD .json files, a .jsonl file, or PPOCRLabel's Label.txt"


def read_labels(path: Path) -> list[LabelledPage]:
    """A folder is searched with all below it."""
    if not path.exists():
        raise InputError(f"There is no {path}. Give {KINDS}.")
    below = sorted(path.rglob("*")) if path.is_dir() else []
    visible = (file for file in below if not any(part.startswith((".", "__")) for part in file.relative_to(path).parts))
    files = [file for file in visible if _holds_labels(file)] if path.is_dir() else [path]
    if path.suffix.lower() in IMAGE_SUFFIXES and path.is_file():
        raise InputError(f"{path} is an image, which is found from its labels. Give only {KINDS}.")
    images = _Images()
    pages = [page for file in files for page in _pages(file, images)]
    if not pages:
        raise InputError(f"{path} holds no labelled page. Give {KINDS}.")
    return pages


def _holds_labels(file: Path) -> bool:
    return (file.suffix.lower() in (".json", ".jsonl") or file.name.lower() == PPOCRLABEL_FILE) and file.is_file()


class _Images:
    """Finds a page's image, beside its label file or in the usual folders near it."""

    def __init__(self) -> None:
        self._listings: dict[Path, dict[str, Path]] = {}

    def named(self, file: Path, name: str) -> Path | None:
        # PPOCRLabel writes the image's folder before its name, on Windows too.
        parts, folder = PureWindowsPath(name).parts, file.absolute().parent
        places = [
            folder / name,
            folder.joinpath(*parts),
            folder.parent.joinpath(*parts),
            *(near / parts[-1] for near in self._near(file)),
        ]
        return next(filter(Path.is_file, places), None) or self.like(file, parts[-1])

    def like(self, file: Path, name: str) -> Path | None:
        """The name may lack its suffix, or be in another case, which Windows and macOS let pass."""
        listings = [self._listing(near) for near in self._near(file)]
        return next((listing[key] for key in (name, name.lower()) for listing in listings if key in listing), None)

    def _near(self, file: Path) -> list[Path]:
        folder = file.absolute().parent
        return [folder, *(home / name for home in (folder, folder.parent) for name in ("images", "image"))]

    def _listing(self, folder: Path) -> dict[str, Path]:
        if folder not in self._listings:
            files = [file for file in sorted(folder.glob("*")) if file.suffix.lower() in IMAGE_SUFFIXES]
            loose = {key.lower(): file for file in files for key in (file.stem, file.name)}
            self._listings[folder] = loose | {file.stem: file for file in files}
        return self._listings[folder]


def _pages(file: Path, images: _Images) -> Iterator[LabelledPage]:
    with blamed_on(file):
        content = file.read_bytes()
        try:
            text = content.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            number = content.count(b"\n", 0, error.start) + 1
            raise InputError(f"line {number}: it is not UTF-8. Save the file as UTF-8.") from None
        # Not splitlines(): a transcription may hold U+2028.
        lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        if _is_one_document(file, lines):
            yield replace(_funsd_page(file, "\n".join(lines)), image=images.like(file, file.stem), file=file.resolve())
            return
        seen: dict[str, int] = {}
        for number, line in enumerate(lines, 1):
            if line.strip():
                page = _line_page(line, number)
                if (first := seen.setdefault(page.name, number)) != number:
                    raise InputError(f"line {number}: {page.name!r:.80} is on line {first} too. Keep one.")
                name, image = PureWindowsPath(page.name).name, images.named(file, page.name)
                yield replace(page, name=name, image=image, file=file.resolve(), place=number)


def _is_one_document(file: Path, lines: Sequence[str]) -> bool:
    """PaddleOCR gives files of a page a line the suffix .json too."""
    first = next((line.strip() for line in lines if line.strip()), "{")
    if first.startswith("[") and "\t" not in first:
        return True
    is_page = ("\t" in first and not first.startswith("{")) or re.search(r'"segments"\s*:', first)
    return file.suffix.lower() == ".json" and not is_page


def _funsd_page(file: Path, text: str) -> LabelledPage:
    content = _parsed(text, 1)
    if isinstance(content, list) or (isinstance(content, dict) and {"documents", "segments"} & set(content)):
        raise InputError(
            "line 1: it is one JSON document, not a page a line. "
            'Write each page on a line of its own, as {"page": "a.png", "segments": [...]}.'
        )
    if not isinstance(content, dict) or "form" not in content:
        raise InputError(f'line 1: it has no key "form". Give {KINDS}, and keep other JSON files elsewhere.')
    try:
        return page_of({"page": file.stem, "segments": content["form"]})
    except RecordError as error:
        raise InputError(f"line {_line_of(text, error.segment)}: {error}") from None


def _line_page(line: str, number: int) -> LabelledPage:
    name, tab, rest = line.partition("\t")
    if line.lstrip().startswith("{"):
        record = _parsed(line, number)
    elif tab:
        record = {"page": name.strip(), "segments": _parsed(" " * len(name + tab) + rest, number)}
    else:
        raise InputError(
            f"line {number}: it is neither a JSON object nor an image's name, a tab and a list. Give {KINDS}."
        )
    try:
        return page_of(record)
    except RecordError as error:
        raise InputError(f"line {number}: {error}") from None


def _parsed(text: str, first_line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"line {first_line + error.lineno - 1}: it is not valid JSON ({error.msg}, column {error.colno}). "
            "Check its commas, quotes and brackets, and that it is not cut short."
        ) from None
    except (RecursionError, ValueError):
        raise InputError(f"line {first_line}: its nesting or its numbers are too large. Give {KINDS}.") from None


def _line_of(text: str, segment: int | None) -> int:
    """Return where a segment of a FUNSD file starts."""
    if segment is None or not (start := re.search(r'"form"\s*:\s*\[', text)):
        return 1
    at = start.end()
    for _ in range(segment):
        at += len(text[at:]) - len(text[at:].lstrip(", \t\n"))
        at = json.JSONDecoder().raw_decode(text, at)[1]
    return text.count("\n", 0, len(text) - len(text[at:].lstrip(", \t\n"))) + 1
