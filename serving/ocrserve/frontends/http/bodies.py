"""Bodies within their limit, compressed or not.

A body lies in a BytesIO, and whoever takes it out holds the only reference. So each step that makes another form of an
upload lets the last one go, and the queue's count of bytes is true.
"""

import gzip
import io
import zlib
from collections.abc import Callable

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from ocrserve.dataplane.admission import RequestQueue
from ocrserve.errors import CancelledError, InputError, TooLargeError, UnsupportedError
from ocrserve.frontends.http.pace import Upload

MAX_SETTINGS_BYTES = 1 << 16
STEP_BYTES = 1 << 20
COMPRESSORS: dict[str, Callable[[bytes | memoryview], bytes]] = {"gzip": gzip.compress, "deflate": zlib.compress}

Account = Callable[[int], None]
"""Is told the size so far, and raises if that is too much."""


def taken(body: io.BytesIO) -> bytes:
    """This copies nothing."""
    with body:
        return body.getvalue()


def encoding_of(request: Request) -> str:
    encoding = request.headers.get("Content-Encoding", "").strip().lower() or "identity"
    if encoding not in ("identity", *COMPRESSORS):
        raise UnsupportedError(f"Content-Encoding {encoding!r:.40} is not supported. Use gzip or deflate, or none.")
    return encoding


async def receive_body(request: Request, queue: RequestQueue, account: Account) -> io.BytesIO:
    # Room for all of it first, so that a refusal comes at once, and an upload that has begun can end.
    account(int(request.headers.get("Content-Length", 0)))
    body, pace, chunks = io.BytesIO(), Upload(queue), request.stream()
    request.state.body_begun = True
    try:
        while chunk := await pace.wait_for(anext(chunks)):
            account(body.tell() + len(chunk))
            pace.moved(body.write(chunk))
    except ClientDisconnect:
        raise CancelledError("The body was cut off.") from None
    return body


async def pass_over_body(request: Request, queue: RequestQueue) -> None:
    """A connection that is closed while its client still sends is reset, and the reply is lost with it."""
    sends_anyway = "Expect" not in request.headers and not hasattr(request.state, "body_begun")
    if sends_anyway and request.headers.get("Connection", "").lower() == "close":
        pace = Upload(queue)
        with request.state.connection.dispensable():
            while (event := await pace.wait_for(request.receive())).get("more_body"):
                pace.moved(len(event["body"]))


async def receive_settings(request: Request, queue: RequestQueue) -> io.BytesIO:
    """For the calls that take no file, and so no place in the queue."""
    with request.state.connection.dispensable():
        return decompressed(encoding_of(request), await receive_body(request, queue, check_settings), check_settings)


def check_settings(size: int) -> None:
    if size > MAX_SETTINGS_BYTES:
        raise TooLargeError(f"This call takes no file, and at most {MAX_SETTINGS_BYTES} bytes. Send less.")


def decompressed(encoding: str, body: io.BytesIO, account: Account) -> io.BytesIO:
    body.seek(0)
    if encoding == "identity":
        return body
    plain = io.BytesIO()
    try:
        with body:
            (_gunzip if encoding == "gzip" else _inflate)(body, plain, account)
    except (OSError, EOFError, zlib.error):
        raise InputError(f"The body is not whole {encoding} data. Check it and the header Content-Encoding.") from None
    plain.seek(0)
    return plain


def compressed(request: Request, reply: Response) -> Response:
    """Use the first encoding that the client lists, as Triton does."""
    for offer in request.headers.get("Accept-Encoding", "").lower().replace(" ", "").split(","):
        encoding, _, quality = offer.partition(";q=")
        if encoding in COMPRESSORS and (not quality or quality.strip("0.")):
            reply.body = COMPRESSORS[encoding](reply.body)
            reply.headers.update({"Content-Encoding": encoding, "Content-Length": str(len(reply.body))})
            break
    return reply


def _gunzip(body: io.BytesIO, plain: io.BytesIO, account: Account) -> None:
    with gzip.open(body) as file:
        while plain.write(file.read(STEP_BYTES)):
            account(plain.tell())


def _inflate(body: io.BytesIO, plain: io.BytesIO, account: Account) -> None:
    inflater = zlib.decompressobj()
    while not inflater.eof and (pending := body.read(STEP_BYTES)):
        while plain.write(inflater.decompress(pending, STEP_BYTES)):
            account(plain.tell())
            pending = inflater.unconsumed_tail
    if not inflater.eof:
        raise EOFError
