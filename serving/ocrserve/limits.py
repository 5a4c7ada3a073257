"""How much input is taken. Each field is also the command-line option of that name."""

from dataclasses import dataclass, field
from typing import Any

from ocrserve.errors import TooLargeError


def _limit(default: int, about: str, least: int = 1) -> Any:
    return field(default=default, metadata={"about": about, "metavar": "N", "min": least})


@dataclass(frozen=True)
class FileLimits:
    max_image_pixels: int = _limit(250_000_000, "Refuse larger images.")
    max_pdf_pixels: int = _limit(40_000_000, "Render larger PDF pages at a lower resolution.", least=10_000)
    max_decode_seconds: int = _limit(120, "Give up a file if decoding a page takes longer.")


@dataclass(frozen=True)
class Limits(FileLimits):
    max_upload_mib: int = _limit(256, "Refuse larger requests.")
    max_upload_seconds: int = _limit(600, "Give up an upload that takes longer.")
    max_pages: int | None = _limit(2000, "Refuse requests for more pages.")
    max_queue: int = _limit(256, "Requests held at once; more get 503.")
    max_queue_mib: int = _limit(2048, "Uploads held at once; more get 503.")
    max_connections: int = _limit(4000, "Past this, idle connections are closed.", least=16)

    @property
    def max_upload_bytes(self) -> int:
        return self.max_upload_mib << 20

    def check_upload(self, size: int) -> None:
        if size > self.max_upload_bytes:
            raise TooLargeError(
                f"The request is larger than the limit of {self.max_upload_mib} MiB. "
                "Send a smaller file, or raise --max-upload-mib."
            )
