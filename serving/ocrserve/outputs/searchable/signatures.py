"""Digital signatures, which hold only for the very bytes that were signed."""

from collections.abc import Iterator

from pikepdf import Dictionary, Name, Object, Pdf

from ocrserve.outputs.searchable.objects import drop, entry, listed

# The flag with which a form says that rewriting the file breaks a signature.
APPEND_ONLY = 2


def is_signed(pdf: Pdf) -> bool:
    flags = entry(pdf.Root, "/AcroForm").get(Name.SigFlags)
    if entry(pdf.Root, "/Perms").keys() or (isinstance(flags, int) and flags & APPEND_ONLY):
        return True
    return bool(list(_signed_fields(pdf)))


def unsign(pdf: Pdf) -> None:
    """What a signature draws on its page stays."""
    drop(pdf.Root, "/Perms", "/DSS", "/Legal")
    drop(entry(pdf.Root, "/AcroForm"), "/SigFlags")
    for field in _signed_fields(pdf):
        del field.V


def _signed_fields(pdf: Pdf) -> Iterator[Object]:
    waiting, seen = listed(entry(pdf.Root, "/AcroForm").get(Name.Fields)), set()
    while waiting:
        field = waiting.pop()
        if isinstance(field, Dictionary) and not (field.is_indirect and field.objgen in seen):
            seen.add(field.objgen)
            waiting += listed(field.get(Name.Kids))
            # Only a signature field has a dictionary for its value.
            if isinstance(field.get(Name.V), Dictionary):
                yield field
