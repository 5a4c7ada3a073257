"""From the ONNX file of a `ser` version to an extractor that is known to run."""

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from pydantic import TypeAdapter, ValidationError

from ocrserve.document.tree import Line, Page, Quad, Word, Words
from ocrserve.engines.compiled_cache import CompiledCache
from ocrserve.engines.openvino.heads import Heads
from ocrserve.errors import ModelError
from ocrserve.ser.extractor import Extractor
from ocrserve.ser.labelling import Schema
from ocrserve.ser.steps import FORMAT

FORMAT_KEY, SCHEMA_KEY = "ocrserve.ser.format", "ocrserve.ser.schema"
SCHEMA = TypeAdapter(Schema)


def load_extractor(content: bytes, cache: CompiledCache | None = None) -> Extractor:
    try:
        metadata = {entry.key: entry.value for entry in onnx.load_from_string(content).metadata_props}
        if (found := metadata[FORMAT_KEY]) != str(FORMAT):
            raise ModelError(f"this release reads ser format {FORMAT}, not {found:.20}. Upgrade ocrserve.")
        extractor = Extractor(SCHEMA.validate_json(metadata[SCHEMA_KEY]), Heads(content, cache))
        extractor.fields(_trial_page())
    except (DecodeError, LookupError, ValidationError, ValueError, RuntimeError):
        raise ModelError("it is not a whole ser model. Use a model.onnx that `ocrserve train ser` wrote.") from None
    return extractor


def _trial_page() -> Page:
    def box(left: int, right: int, top: int) -> Quad:
        return np.array([[left, top], [right, top], [right, top + 20], [left, top + 20]], np.float32)

    lines = [
        Line(f"{key} {value}", 1, box(0, 120, top), Words([Word(key, box(0, 50, top)), Word(value, box(60, 120, top))]))
        for key, value, top in (("Name:", "Li", 0), ("Total:", "12.50", 30))
    ]
    return Page(1, 120, 50, lines)
