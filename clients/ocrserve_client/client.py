"""The calls."""

import json
import os
import time
from collections.abc import Sequence
from typing import Any, Self, Unpack
from urllib.parse import urlsplit

from ocrserve_client.errors import TIMED_OUT, UNAVAILABLE, OcrError
from ocrserve_client.images import Image, encoded, name_of
from ocrserve_client.options import Options, as_text
from ocrserve_client.results import Detection, Document, Recognition, box_of, document_of
from ocrserve_client.retrying import retried

File = str | os.PathLike[str] | None


class Client:
    """Threads may share one. An image is a path, a file's bytes, an open file, or a uint8 RGB array.

    `url` starts with http://, https://, grpc:// or grpcs://. `timeout` is the seconds for a call with all its
    retries. A full queue, or a server that cannot be reached, is tried `retries` more times, with growing pauses.
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        *,
        api_key: str | None = None,
        timeout: float = 300.0,
        retries: int = 6,
        ca_file: File = None,
        cert_file: File = None,
        key_file: File = None,
    ) -> None:
        # Only here, as tritonclient is slow to import, and ocrserve.Reader wants just the results.
        from ocrserve_client.transports import GrpcTransport, HttpTransport, Tls

        parts = urlsplit(url)
        if parts.scheme not in ("http", "https", "grpc", "grpcs") or not parts.netloc:
            raise ValueError(f"{url!r} is not a server's URL. Write http://HOST:8000 or grpc://HOST:8001.")
        files = [os.fspath(file) if file else None for file in (ca_file, cert_file, key_file)]
        tls = Tls(*files) if parts.scheme.endswith("s") else None
        if any(files) and not tls:
            raise ValueError(f"{url!r} does not use TLS, but certificate files are given. Write {parts.scheme}s://.")
        transport = GrpcTransport if parts.scheme.startswith("grpc") else HttpTransport
        self._transport = transport(parts.netloc + parts.path.rstrip("/"), api_key and api_key.strip(), tls)
        self._timeout, self._retries = timeout, retries

    def read(
        self, image: Image, *, model: str = "sys", version: str | int = "", **options: Unpack[Options]
    ) -> Document:
        """Find and read the lines of an image or a PDF."""
        content = self.read_json(image, model=model, version=version, part=False, **options)
        return document_of(json.loads(content), name_of(image) or "image")

    def extract(
        self, image: Image, *, model: str = "ser", version: str | int = "", **options: Unpack[Options]
    ) -> Document:
        """Read a form. Its pages have `entities` and `pairs` too."""
        return self.read(image, model=model, version=version, **options)

    def read_json(
        self,
        image: Image,
        *,
        model: str = "sys",
        version: str | int = "",
        part: bool = False,
        **options: Unpack[Options],
    ) -> bytes:
        """Return the document as the server wrote it. `part` is for `ocrserve read`, which finishes it itself."""
        parameters = as_text(options) | ({"ocrserve_part": "true"} if part else {})
        result, _ = self._infer(model, version, [image], ["document"], **parameters)
        return bytes(result.as_numpy("document")[0])

    def detect(self, image: Image, *, model: str = "det", version: str | int = "") -> list[Detection]:
        """Find the lines of one page."""
        result, ran = self._infer(model, version, [image], ["polys", "scores"])
        found = zip(result.as_numpy("polys").tolist(), result.as_numpy("scores").tolist(), strict=True)
        return [Detection(box_of(corners), score, ran) for corners, score in found]

    def recognise(self, lines: Sequence[Image], *, model: str = "rec", version: str | int = "") -> list[Recognition]:
        """Read images of one line each."""
        if isinstance(lines, str | bytes | os.PathLike) or hasattr(lines, "read") or getattr(lines, "ndim", 4) < 4:
            raise TypeError("recognise takes a list of images. Put a single one in brackets.")
        result, ran = self._infer(model, version, lines, ["texts", "scores"])
        read = zip(result.as_numpy("texts"), result.as_numpy("scores").tolist(), strict=True)
        return [Recognition(text.decode(), score, ran) for text, score in read]

    def close(self) -> None:
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _infer(
        self, model: str, version: str | int, images: Sequence[Image], outputs: list[str], **parameters: str
    ) -> tuple[Any, str]:
        from ocrserve_client.transports import Request

        request = Request(model, str(version), [encoded(image) for image in images], outputs, parameters)
        deadline = time.monotonic() + self._timeout

        def judge(error: OcrError, retries: int, pause: float) -> None:
            left = deadline - time.monotonic()
            if error.status != UNAVAILABLE or retries >= self._retries or pause >= left:
                status = TIMED_OUT if error.status == UNAVAILABLE and left <= 0 else error.status
                raise type(error)(_with_paths(str(error), images), status) from None

        return retried(lambda: self._transport.infer(request, max(deadline - time.monotonic(), 1e-3)), judge)


def _with_paths(message: str, images: Sequence[Image]) -> str:
    """The server knows a file only as its input."""
    label, _, cause = message.partition(": ")
    names = {f"image[{index}]": name_of(image) for index, image in enumerate(images)}
    name = names.get("image[0]" if label == "image" else label)
    return f"{name}: {cause}" if name else message
