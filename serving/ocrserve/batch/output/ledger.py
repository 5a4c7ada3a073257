"""What has been written to an output folder: a header line, then a JSON line for each change. The last one counts."""

import json
import logging
import os
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from ocrserve.atomic import staged
from ocrserve.batch.jobs import Stamp
from ocrserve.batch.recipes import Recipe
from ocrserve.errors import ConfigError

logger = logging.getLogger(__name__)

STATE_FOLDER = ".ocrserve"
LEDGER_FILE = "state.jsonl"
VERSION = 1
# Outdated lines that a run lets pile up, beyond those for its entries.
SPARE_LINES = 10_000
HEADER = json.dumps({"version": VERSION}).encode() + b"\n"

Outputs = Mapping[str, Recipe | None]
"""By suffix. One without a recipe may be there, but is not known to be complete and current."""


class Entry(NamedTuple):
    stamp: Stamp
    sha256: str
    outputs: Outputs
    warnings: Mapping[str, int] | None = None
    """Counts by kind. Nothing where a release wrote the outputs that could lose figures without a warning."""
    source: str | None = None
    """The input's relative path, where the outputs are named otherwise."""


class Ledger:
    """Lines are only added, so a write that is cut off costs one line."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / STATE_FOLDER / LEDGER_FILE
        self.entries: dict[str, Entry] = {}
        """By the outputs' relative path without their suffixes."""
        self._lines = self._damaged = 0
        if self._path.exists():
            self._load()

    def tidy(self) -> None:
        """Call this before the first `record`, with the folder locked."""
        if self._damaged:
            logger.warning("%s is damaged in places, so some files may be read again.", self._path)
        if self._damaged or not self._lines or self._lines > 2 * len(self.entries):
            self._rewrite()

    def record(self, name: str, entry: Entry, *, durably: bool = False) -> None:
        self.entries[name] = entry._replace(outputs=_shared(json.dumps(entry.outputs)))
        self._append(_line(name, entry), durably)

    def forget(self, name: str) -> None:
        if self.entries.pop(name, None):
            self._append(json.dumps({"file": name, "gone": True}).encode() + b"\n", False)

    def _append(self, line: bytes, durably: bool) -> None:
        self._lines += 1
        # The whole folder may have been cleared under a run that never ends.
        if self._lines > 4 * len(self.entries) + SPARE_LINES or not self._path.exists():
            self._rewrite()
            return
        with self._path.open("ab") as file:
            file.write(line)
            if durably:
                file.flush()
                os.fsync(file.fileno())

    def _rewrite(self) -> None:
        with staged(self._path) as draft, draft.open("wb") as file:
            file.write(HEADER)
            file.writelines(_line(*item) for item in self.entries.items())
        self._lines = len(self.entries)

    def _load(self) -> None:
        with self._path.open("rb") as file:
            self._check_header(file.readline())
            for line in file:
                try:
                    content = json.loads(line)
                    if content.get("gone"):
                        self.entries.pop(content["file"], None)
                    else:
                        self.entries[content["file"]] = _entry(content)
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


def _entry(content: dict[str, Any]) -> Entry:
    warnings = dict(content["warnings"]) if content.get("warnings") is not None else None
    outputs = _shared(json.dumps(content["outputs"]))
    return Entry(Stamp(*content["stamp"]), content["sha256"], outputs, warnings, content.get("source"))


@lru_cache(maxsize=64)
def _shared(outputs: str) -> Outputs:
    """Nearly all files have the same outputs, and share one mapping."""
    return {name: made and Recipe(*made) for name, made in json.loads(outputs).items()}


def _line(name: str, entry: Entry) -> bytes:
    fields = {key: value for key, value in entry._asdict().items() if key != "source" or value}
    return json.dumps({"file": name, **fields}).encode() + b"\n"
