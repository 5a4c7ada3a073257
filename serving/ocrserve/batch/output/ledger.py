"""What has been written to an output folder: a header line, then a JSON line for each change. The last one counts."""

import json
import logging
import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ocrserve.atomic import staged
from ocrserve.batch.jobs import Stamp
from ocrserve.batch.recipes import Recipe
from ocrserve.errors import ConfigError

logger = logging.getLogger(__name__)

STATE_FOLDER = ".ocrserve"
LEDGER_FILE = "state.jsonl"
VERSION = 1
HEADER = json.dumps({"version": VERSION}).encode() + b"\n"

Outputs = Mapping[str, Recipe | None]
"""By suffix. One without a recipe may be there, but is not known to be complete and current."""


class Entry(NamedTuple):
    stamp: Stamp
    sha256: str
    outputs: Outputs
    warnings: Mapping[str, int] | None = None
    """Counts by kind. Nothing where a release wrote the outputs that could lose figures without a warning."""


class Ledger:
    """Lines are only added, so a write that is cut off costs one line."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / STATE_FOLDER / LEDGER_FILE
        self.entries: dict[str, Entry] = {}
        """By the input's relative path."""
        self._lines = self._damaged = 0
        if self._path.exists():
            self._load()

    def tidy(self) -> None:
        """Call this before the first `record`, with the folder locked."""
        if self._damaged:
            logger.warning("%s is damaged in places, so some files may be read again.", self._path)
        if self._damaged or not self._lines or self._lines > 2 * len(self.entries):
            with staged(self._path) as draft, draft.open("wb") as file:
                file.write(HEADER)
                file.writelines(_line(*item) for item in self.entries.items())

    def record(self, relative: str, entry: Entry, *, durably: bool = False) -> None:
        self.entries[relative] = entry
        with self._path.open("ab") as file:
            file.write(_line(relative, entry))
            if durably:
                file.flush()
                os.fsync(file.fileno())

    def _load(self) -> None:
        # Nearly all files have the same outputs, and share one mapping.
        shared = cache(lambda text: {name: made and Recipe(*made) for name, made in json.loads(text).items()})
        with self._path.open("rb") as file:
            self._check_header(file.readline())
            for line in file:
                try:
                    content = json.loads(line)
                    outputs = shared(json.dumps(content["outputs"]))
                    warnings = dict(content["warnings"]) if content.get("warnings") is not None else None
                    self.entries[content["file"]] = Entry(
                        Stamp(*content["stamp"]), content["sha256"], outputs, warnings
                    )
                except (ValueError, TypeError, KeyError, AttributeError):
                    self._damaged += 1
                else:
                    self._lines += 1
                    self._damaged += not line.endswith(b"\n")

    def _check_header(self, line: bytes) -> None:
        try:
            version = json.loads(line)["version"]
        except (ValueError, TypeError, KeyError):
            version = VERSION
        if version != VERSION:
            raise ConfigError(
                f"{self._path} has version {version!r:.20}, and this ocrserve knows version {VERSION}. "
                "Upgrade ocrserve, choose another --out, or delete that file to read everything again."
            )
        self._damaged += line != HEADER


def _line(relative: str, entry: Entry) -> bytes:
    return json.dumps({"file": relative, **entry._asdict()}).encode() + b"\n"
