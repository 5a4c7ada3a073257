"""Inputs for a batch, running one, and looking into its output folder."""

import json
import re
import subprocess
from contextlib import contextmanager

from tests.support.pictures import encoded, page, pdf
from tools.weights import OCRSERVE


def outputs(folder):
    """Return each result's content by its relative path."""
    files = (path for path in folder.rglob("*") if path.is_file() and path.parent.name != ".ocrserve")
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def untimed(folder):
    return {name: re.sub(rb'"time_profile": {.*?}', b"", content) for name, content in outputs(folder).items()}


def listed(folder, name):
    return [json.loads(line) for line in (folder / ".ocrserve" / f"{name}.jsonl").read_text().splitlines()]


def failures(folder):
    return {entry["source"]: entry["error"] for entry in listed(folder, "failures")}


def counts(stderr):
    """Return how many files the summary calls read, already done and failed."""
    return tuple(map(int, re.search(r"(\d+) read, (\d+) already done, (\d+) failed", stderr).groups()))


def picture(text):
    return encoded(page(text, size=(320, 100)))


def numbered_pdf(count):
    return pdf(*(page(f"Sheet {number}", size=(320, 100)) for number in range(1, count + 1)))


@contextmanager
def reading(*arguments, **settings):
    """Yield `ocrserve read` while it runs."""
    command = [*OCRSERVE, "read", *map(str, arguments)]
    with subprocess.Popen(command, **{"stderr": subprocess.PIPE, "text": True, **settings}) as process:
        try:
            yield process
        finally:
            process.kill()
