"""Telling a file's format from its first bytes."""

import re

# PDF readers accept this much of other bytes before the signature.
HEAD_BYTES = 1024

_GAP = rb"(?:\s|#[^\r\n]*+)++"
_NUMBER = _GAP + rb"\d++"
_END_OF_HEAD = rb"[\d\sobj]*+\Z(?<=.{%d})" % HEAD_BYTES
_NOT_TEXT = rb"(?=.*[\0-\x08\x0e-\x1f\x7f-\xff])"

# A signature of a few letters also starts notes such as "BMW" or "P1 report", so more of the header is asked for.
_SIGNATURES = {
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "JPEG": rb"\xff\xd8\xff",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "WebP": rb"RIFF....WEBP",
    "BMP": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "GIF": rb"GIF8[79]a" + _NOT_TEXT,
    "JPEG 2000": rb"\0\0\0\x0cjP  \r\n\x87\n|\xff\x4f\xff\x51",
    "PNM": b"|".join(
        [
            b"P1" + _NUMBER * 2 + _GAP + b"[01]",
            b"P4" + _NUMBER * 2 + rb"\s" + _NOT_TEXT,
            b"P[23]" + _NUMBER * 4,
            b"P[56]" + _NUMBER * 3 + rb"\s",
            b"P[1-6]" + _GAP + _END_OF_HEAD,
        ]
    ),
    "AVIF": rb"....ftyp(?:m[is]f1.{4,24})?avi[fs]",
    "HEIC": rb"....ftyp(?:he[iv][cxms]|m[is]f1)",
    # After other bytes, an object must follow: a text may mention the signature, and an archive may store a PDF.
    "PDF": rb"(?:\xef\xbb\xbf)?[\s\0]*+%PDF-\d|(?!PK\x03\x04|.{257}ustar).*?%PDF-\d\.\d(?:[\s\x80-\xff]|%[^\r\n]*+)*+"
    + rb"(?:\d+\s+\d+\s+obj|%b)" % _END_OF_HEAD,
}
_PATTERNS = {kind: re.compile(signature, re.DOTALL) for kind, signature in _SIGNATURES.items()}


def kind_of(head: bytes) -> str | None:
    return next((kind for kind, pattern in _PATTERNS.items() if pattern.match(head, 0, HEAD_BYTES)), None)
