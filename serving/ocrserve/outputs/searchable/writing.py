"""From a file and its pages to the bytes of a PDF."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import BinaryIO

from pikepdf import Name, ObjectStreamMode, Pdf, PdfError
from pikepdf.models.metadata import encode_pdf_date

from ocrserve.document.options import ReadOptions
from ocrserve.document.tree import Page
from ocrserve.errors import InputError
from ocrserve.inputs.signatures import HEAD_BYTES, kind_of
from ocrserve.limits import Limits
from ocrserve.outputs.searchable.from_images import from_images
from ocrserve.outputs.searchable.from_pdf import add_text, parsed
from ocrserve.outputs.searchable.objects import entry
from ocrserve.outputs.searchable.signatures import is_signed, unsign

SIGNATURE_LOST = "it is signed, and the signature does not hold for the searchable copy. Keep the original."
SIGNATURE_KEPT = "it is signed. It needed no text added, so the copy is the same file and the signature holds."


def write(
    file: BinaryIO,
    pages: Sequence[Page],
    options: ReadOptions,
    limits: Limits,
    scratch: BinaryIO,
    output: BinaryIO,
    *,
    archival: bool,
) -> list[str]:
    """Return the warnings."""
    if not (kind := kind_of(file.read(HEAD_BYTES))):
        raise InputError("a PDF can be made only of the file that was read. Give that itself, and not its base64.")
    file.seek(0)
    if kind != "PDF":
        with from_images(file, kind, pages, options, limits, scratch) as pdf:
            _turn(pdf, list(enumerate(pages)), options)
            if archival:
                return _save_archival(pdf, output)
            pdf.save(output, deterministic_id=True, object_stream_mode=ObjectStreamMode.generate)
            return []
    with parsed(file, options.password) as (pdf, password):
        changed, warnings = add_text(pdf, file, password, pages, renew=archival)
        changed |= _turn(pdf, [(page.number - 1, page) for page in pages], options)
        if is_signed(pdf):
            warnings.append(SIGNATURE_LOST if changed or archival else SIGNATURE_KEPT)
        if archival:
            return warnings + _save_archival(pdf, output)
        if changed:
            _save(pdf, output)
        else:
            file.seek(0)
            shutil.copyfileobj(file, output)
        return warnings


def _turn(pdf: Pdf, places: list[tuple[int, Page]], options: ReadOptions) -> bool:
    """Only the page's entry for viewers changes, and no pixel. Return whether any did."""
    turns = [(index, page.rotation) for index, page in places if options.upright and page.rotation]
    for index, rotation in turns:
        pdf.pages[index].rotate(rotation, relative=True)
    return bool(turns)


def _save(pdf: Pdf, output: BinaryIO) -> None:
    """Every stream stays as it is stored, and so does the encryption, with both passwords."""
    if _claims_pdfa(pdf):
        # PDF/A allows no signature that does not hold.
        unsign(pdf)
        _date(pdf)
    encrypted = pdf.is_encrypted
    pdf.save(
        output, encryption=encrypted, deterministic_id=not encrypted, compress_streams=False, fix_metadata_version=False
    )


def _claims_pdfa(pdf: Pdf) -> bool:
    with suppress(PdfError):
        return "pdfaid:part" in pdf.open_metadata()
    return False


def _save_archival(pdf: Pdf, output: BinaryIO) -> list[str]:
    # It loads fontTools and a schema validator, which a plain PDF does not need.
    from ocrserve.outputs.searchable.archival.checking import SAVING, check
    from ocrserve.outputs.searchable.archival.mending import mend

    was_archival, warnings = _claims_pdfa(pdf), mend(pdf)
    if was_archival:
        _date(pdf)
    else:
        # Without the time, the same input always gives the same file.
        with pdf.open_metadata(set_pikepdf_as_editor=False, update_docinfo=False) as metadata:
            del metadata["xmp:MetadataDate"]
    pdf.save(output, **SAVING)
    check(pdf)
    return warnings


def _date(pdf: Pdf) -> None:
    """PDF/A-1 wants the older dictionary to agree, if there is one."""
    now = datetime.now(UTC).replace(microsecond=0)
    with pdf.open_metadata(set_pikepdf_as_editor=False, update_docinfo=False) as metadata:
        metadata["xmp:ModifyDate"] = metadata["xmp:MetadataDate"] = now.isoformat()
    entry(pdf.trailer, "/Info")[Name.ModDate] = encode_pdf_date(now)
