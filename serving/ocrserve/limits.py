"""How much input is taken. Each field is also the command-line option of that name."""

from dataclasses import dataclass

from ocrserve.errors import TooLargeError


@dataclass(frozen=True)
class Limits:
    max_upload_mib: int = 256
    max_image_pixels: int = 250_000_000
    max_pdf_pixels: int = 40_000_000
    max_pages: int | None = 2000
    max_queue: int = 256
    max_queue_mib: int = 2048
    max_decode_seconds: int = 120

    @property
    def max_upload_bytes(self) -> int:
        return self.max_upload_mib << 20

    def check_upload(self, size: int) -> None:
        if size > self.max_upload_bytes:
            raise TooLargeError(
                f"The request is larger than the limit of {self.max_upload_mib} MiB. "
                "Send a smaller file, or raise --max-upload-mib."
            )
