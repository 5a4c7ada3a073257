"""Looking into an output folder."""

import json
import re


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
