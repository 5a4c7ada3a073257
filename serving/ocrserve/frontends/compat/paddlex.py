"""PaddleX 3's serving schema for OCR, so that its clients work unchanged."""

import base64
import binascii
import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError

from ocrserve.document.options import ReadOptions
from ocrserve.document.tree import Document, Line, Page, corners, spaced_words
from ocrserve.errors import InputError
from ocrserve.inputs.signatures import kind_of
from ocrserve.ocr.detect.detector import MAX_LIMITED_SIDE, Detector, SideLimit
from ocrserve.ocr.geometry import bounds
from ocrserve.outputs.pictures import with_boxes
from ocrserve.stages.base import Pipeline
from ocrserve.stages.recognise import Recognise

# PaddleX's clients scale boxes by this.
PDF_DPI = 144
STAGE_OFF = -1

Share = Annotated[float, Field(ge=0, le=1)]
Json = dict[str, Any]


class OcrRequest(BaseModel):
    file: str = Field(description="The file in base64. A URL is refused.")
    fileType: Literal[0, 1] | None = Field(None, description="0 for a PDF, 1 for an image.")
    useDocOrientationClassify: bool | None = None
    useDocUnwarping: bool | None = None
    useTextlineOrientation: bool | None = None
    textDetLimitSideLen: Annotated[int, Field(ge=1, le=100_000)] | None = None
    textDetLimitType: Literal["min", "max"] | None = None
    textDetThresh: Share | None = None
    textDetBoxThresh: Share | None = None
    textDetUnclipRatio: Annotated[float, Field(ge=0, le=10)] | None = None
    textRecScoreThresh: Share | None = None
    visualize: bool | None = None
    returnWordBox: bool | None = None
    logId: str | None = None


class Reply(BaseModel):
    logId: str
    errorCode: int
    errorMsg: str
    result: Json = {}


def envelope(code: int, message: str, log_id: str | None = None) -> Json:
    return {"logId": log_id or str(uuid.uuid4()), "errorCode": code, "errorMsg": message}


class InvalidError(InputError):
    http_status = 422


@contextmanager
def invalid_file() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InvalidError(f"Invalid input file: {str(error).removeprefix('file: ')}") from None


def options_of(asked: OcrRequest, pipeline: Pipeline) -> ReadOptions:
    # The detector's settings and dt_polys describe OCR, and dt_polys also lists the lines under the threshold.
    pictures, detection = bool(asked.visualize), _detection(asked, pipeline)
    return ReadOptions(dpi=PDF_DPI, text_layer="ignore", pictures=pictures, detection=detection, keep_unsure=True)


def reply(asked: OcrRequest, content: bytes, document: Document, pipeline: Pipeline) -> Json:
    detector, threshold = pipeline.networks["det"].changed(**_detection(asked, pipeline)), asked.textRecScoreThresh
    if threshold is None:
        threshold = next(stage.min_score for stage in pipeline.stages if isinstance(stage, Recognise))
    sizes = [{"width": page.width, "height": page.height} for page in document.pages]
    # PaddleX has only these two forms for several pages.
    paged = "pdf" if kind_of(content) == "PDF" else "tiff" if len(sizes) > 1 else None
    result = {
        "ocrResults": [_page(page, detector, threshold, bool(asked.returnWordBox)) for page in document.pages],
        "dataInfo": {"numPages": len(sizes), "pages": sizes, "type": paged} if paged else sizes[0] | {"type": "image"},
    }
    models = {name: str(version) for name, version in document.models.items()}
    return envelope(0, "Success", asked.logId) | {"result": result, "models": models}


def parsed(body: bytes) -> OcrRequest:
    try:
        asked = OcrRequest.model_validate_json(body)
    except ValidationError as error:
        details = error.errors(include_url=False, include_context=False, include_input=False)
        raise InvalidError(json.dumps(details)) from None
    if "://" in asked.file[:40]:
        raise InvalidError("file is a URL, and the server fetches nothing. Send the file's content in base64.")
    if asked.fileType is None:
        raise InvalidError("File type cannot be determined. Set fileType to 0 for a PDF or 1 for an image.")
    return asked


def content_of(asked: OcrRequest) -> bytes:
    """Take the file out of the request. Each step lets the form before it go."""
    text, asked.file = asked.file, ""
    # Browsers put data:image/png;base64, in front, and some encoders leave the padding out.
    text = text.partition(",")[2] if text.startswith("data:") else text
    text = text.replace("-", "+")
    text = text.replace("_", "/")
    text += "=="
    try:
        return binascii.a2b_base64(text)
    except ValueError:
        raise InputError("it is not base64, or is cut short. Send the whole file's content in base64.") from None


def _detection(asked: OcrRequest, pipeline: Pipeline) -> Json:
    given = {
        "thresh": asked.textDetThresh,
        "box_thresh": asked.textDetBoxThresh,
        "unclip_ratio": asked.textDetUnclipRatio,
    }
    changes: Json = {key: value for key, value in given.items() if value is not None}
    if asked.textDetLimitSideLen or asked.textDetLimitType:
        # A length alone is a minimum in PaddleX, and its usual 64 would be no maximum to read anything at.
        length = asked.textDetLimitSideLen or pipeline.networks["det"].long_side
        changes["side_limit"] = SideLimit(asked.textDetLimitType or "min", length)
    return changes


def _page(page: Page, detector: Detector, threshold: float, word_boxes: bool) -> Json:
    kept = [line for line in page.lines if line.score >= threshold]
    limit = detector.side_limit or SideLimit("max", detector.long_side)
    pruned = {
        "model_settings": {"use_doc_preprocessor": False, "use_textline_orientation": False},
        "dt_polys": [corners(line.box) for line in page.lines],
        "text_det_params": {
            "limit_side_len": limit.length,
            "limit_type": limit.kind,
            "thresh": detector.boxes.thresh,
            "max_side_limit": MAX_LIMITED_SIDE,
            "box_thresh": detector.boxes.box_thresh,
            "unclip_ratio": detector.boxes.unclip_ratio,
        },
        "text_type": "general",
        **({"textline_orientation_angles": [STAGE_OFF] * len(page.lines)} if page.lines else {}),
        "text_rec_score_thresh": threshold,
        "return_word_box": word_boxes,
        "rec_texts": [line.text for line in kept],
        "rec_scores": [line.score for line in kept],
        "rec_polys": [corners(line.box) for line in kept],
        "rec_boxes": [bounds(line.box) for line in kept],
    }
    if word_boxes:
        tokens = [_tokens(line) for line in kept]
        pruned["text_word"] = [[text for text, _ in line] for line in tokens]
        pruned["text_word_boxes"] = [[box for _, box in line] for line in tokens]
    pictures = {}
    if page.picture:
        pictures = {"inputImage": page.picture, "ocrImage": with_boxes(page.picture, page.width, (k.box for k in kept))}
    return {"prunedResult": pruned} | {key: base64.b64encode(jpeg).decode() for key, jpeg in pictures.items()}


def _tokens(line: Line) -> list[tuple[str, list[int]]]:
    """Return the words and the spaces between them, which together spell the line."""
    tokens = []
    for before, (space, word) in zip((None, *line.words), spaced_words(line), strict=False):
        if space and before:
            tokens.append((space, bounds([*before.box[1:3], *word.box[::3]])))
        tokens.append((word.text, bounds(word.box)))
    return tokens
