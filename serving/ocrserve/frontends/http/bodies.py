"""Bodies within their limit, compressed or not."""

import asyncio
import gzip
import io
import zlib
from collections.abc import Callable

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from ocrserve.errors import CancelledError, InputError, TimedOutError, TooLargeError, UnsupportedError
from ocrserve.limits import Limits

# An upload that stalls would otherwise hold its place in the queue, and a shutdown, for good.
STALL_SECONDS = 60
MAX_SETTINGS_BYTES = 1 << 16
INFLATE_STEP = 1 << 20
COMPRESSORS: dict[str, Callable[[bytes | memoryview], bytes]] = {"gzip": gzip.compress, "deflate": zlib.compress}

Account = Callable[[int], None]
"""Is told the size so far, and raises if that is too much."""


async def receive_body(request: Request, limits: Limits, account: Account) -> bytearray:
    if (encoding := _encoding(request)) not in ("identity", *COMPRESSORS):
        raise UnsupportedError(f"Content-Encoding {encoding!r:.40} is not supported. Use gzip or deflate, or none.")
    limits.check_upload(int(request.headers.get("Content-Length", 0)))
    body, loop = bytearray(), asyncio.get_running_loop()
    try:
        async with asyncio.timeout(STALL_SECONDS) as stall:
            async for chunk in request.stream():
                body += chunk
                account(len(body))
                stall.reschedule(loop.time() + STALL_SECONDS)
    except TimeoutError:
        raise TimedOutError(f"The upload stalled for {STALL_SECONDS} s. Send it again.") from None
    except ClientDisconnect:
        raise CancelledError("The body was cut off.") from None
    return body


async def receive_settings(request: Request, limits: Limits) -> bytearray:
    """For the calls that take no file, and so no place in the queue."""

    def account(size: int) -> None:
        if size > MAX_SETTINGS_BYTES:
            raise TooLargeError(f"This call takes no file, and at most {MAX_SETTINGS_BYTES} bytes. Send less.")

    return decompressed(request, await receive_body(request, limits, account), account)


def decompressed(request: Request, body: bytearray, account: Account) -> bytearray:
    encoding = _encoding(request)
    if encoding == "identity":
        return body
    try:
        return _gunzipped(body, account) if encoding == "gzip" else _inflated(body, account)
    except (OSError, EOFError, zlib.error):
        raise InputError(f"The body is not whole {encoding} data. Check it and the header Content-Encoding.") from None


def compressed(request: Request, reply: Response) -> Response:
    """Use the first encoding that the client lists, as Triton does."""
    for offer in request.headers.get("Accept-Encoding", "").lower().replace(" ", "").split(","):
        encoding, _, quality = offer.partition(";q=")
        if encoding in COMPRESSORS and (not quality or quality.strip("0.")):
            reply.body = COMPRESSORS[encoding](reply.body)
            reply.headers.update({"Content-Encoding": encoding, "Content-Length": str(len(reply.body))})
            break
    return reply


def _encoding(request: Request) -> str:
    return request.headers.get("Content-Encoding", "").strip().lower() or "identity"


def _gunzipped(body: bytearray, account: Account) -> bytearray:
    plain = bytearray()
    with gzip.open(io.BytesIO(body)) as file:
        while chunk := file.read(INFLATE_STEP):
            plain += chunk
            account(len(plain))
    return plain


def _inflated(body: bytearray, account: Account) -> bytearray:
    plain, inflater = bytearray(), zlib.decompressobj()
    for start in range(0, len(body), INFLATE_STEP):
        pending: bytes | bytearray = body[start : start + INFLATE_STEP]
        while chunk := inflater.decompress(pending, INFLATE_STEP):
            plain += chunk
            account(len(plain))
            pending = inflater.unconsumed_tail
    if not inflater.eof:
        raise EOFError
    return plain
