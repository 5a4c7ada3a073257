"""Edited graphs, kept from one start to the next. Editing them takes longer than loading their compiled models."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from ocrserve.engines.base import Engine
from ocrserve.ocr.network import Shape

PACKAGE = Path(__file__).parents[1]
# Whatever decides how a graph is edited. A version number would miss the changes in a checkout.
SOURCES = ("engines", "graphs", "networks", "ocr", "schema")
LENGTH_BYTES = 8


class Edited(NamedTuple):
    model: bytes
    shapes: Sequence[Shape] = ()


class Prepared(NamedTuple):
    graphs: Sequence[Edited]
    settings: Mapping[str, Any]
    """What else was derived from the weights, as JSON values."""


def key_for(engine: Engine, description: str, files: Iterable[bytes]) -> str:
    parts = [description, *(hashlib.sha256(content).hexdigest() for content in files)]
    return hashlib.sha256(repr([parts, engine.description, engine.gains_from_int8, _code()]).encode()).hexdigest()


def recall(engine: Engine, key: str) -> Prepared | None:
    if not engine.cache or (entry := engine.cache.get(key)) is None:
        return None
    end = LENGTH_BYTES + int.from_bytes(entry[:LENGTH_BYTES])
    settings, listed = json.loads(bytes(entry[LENGTH_BYTES:end]))
    graphs = [Edited(bytes(entry[end : (end := end + size)]), [*map(tuple, shapes)]) for size, shapes in listed]
    return Prepared(graphs, settings)


def keep(engine: Engine, key: str, prepared: Prepared) -> None:
    if engine.cache:
        head = json.dumps([prepared.settings, [(len(model), shapes) for model, shapes in prepared.graphs]]).encode()
        models = (graph.model for graph in prepared.graphs)
        engine.cache.put(key, memoryview(b"".join([len(head).to_bytes(LENGTH_BYTES), head, *models])))


@cache
def _code() -> str:
    files = (path for folder in SOURCES for path in (PACKAGE / folder).rglob("*"))
    sources = sorted(path for path in files if path.suffix in (".py", ".yaml", ".npz"))
    return hashlib.sha256(b"".join([version("onnx").encode(), *map(Path.read_bytes, sources)])).hexdigest()
