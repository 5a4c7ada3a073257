"""No file claims to be PDF/A unless pikepdf's validator, which refuses all that it does not know, has passed it.

It knows less than PDF/A allows. So once the file is written, each further thing is judged here, and gives way in
memory to a stand-in that the validator knows.
"""

import re
from collections.abc import Iterator

from pikepdf import Array, Dictionary, Object, Pdf, Stream, pdfa

from ocrserve.errors import InputError
from ocrserve.outputs.searchable.archival.fonts import stand_in_for_absent
from ocrserve.outputs.searchable.archival.stand_ins import stand_in
from ocrserve.outputs.searchable.objects import drop

SAVING = pdfa.resolve_save_kwargs("2b", force_version="1.7", deterministic_id=True)
# Uses of layers, patterns and spot colours, which are judged where they are defined. None stops the validator.
JUDGED_APART = re.compile(
    r"pikepdf:(optional-content|schema-Properties|pattern|shading) "
    r"|pikepdf:colour-space (pattern colour|/(Separation|DeviceN|Pattern) colour spaces)"
)
# PDF/A allows keys that it does not name, but the validator looks no further into a dictionary that has one.
UNKNOWN_KEYS = re.compile(r"unrecognized key\(s\) (/.+) are not checked")
STEP = re.compile(r"\[(\d+)\]|(/[^\s/\[]+)")
CAUSES_SHOWN = 3


def check(pdf: Pdf) -> None:
    """Take the PDF as it was saved. It is of no use afterwards."""
    absent = stand_in_for_absent(pdf)
    if (report := pdfa.check(pdf, "2b", **SAVING)).passed:
        return
    # The rules for every object, such as the longest string, hold for what the stand-ins replace too.
    serious = [one for one in report.violations if not one.rule.startswith("pikepdf:schema")]
    if not (causes := [*_causes(serious, absent), *stand_in(pdf)]):
        findings = _findings(pdf)
        while any([_drop_unknown_keys(pdf, finding) for finding in findings]):  # noqa: C419 (all, not the first)
            findings = _findings(pdf)
        causes = list(_causes(findings, absent))
    if causes:
        shown = "; ".join(list(dict.fromkeys(causes))[:CAUSES_SHOWN])
        raise InputError(
            f"it cannot become PDF/A: {shown}. Export it as PDF/A from its program, or use the format pdf."
        )


def _findings(pdf: Pdf) -> list[pdfa.Finding]:
    findings = pdfa.check(pdf, "2b", **SAVING).findings
    return [one for one in findings if one.kind == "violation" or not JUDGED_APART.match(f"{one.rule} {one.message}")]


def _causes(findings: list[pdfa.Finding], absent: dict[str, str]) -> Iterator[str]:
    for finding in findings:
        if font := next((name for place, name in absent.items() if finding.where.startswith(place)), None):
            yield f"the font {font!r:.60} is not embedded"
        elif finding.kind == "violation":
            yield finding.message
        else:
            yield f"a part cannot be checked ({finding.message})"


def _drop_unknown_keys(pdf: Pdf, finding: pdfa.Finding) -> bool:
    """Its place is like `obj 4 0 (Page) /Annots[0] (LinkAnnot)`. Return whether anything went."""
    if not (keys := UNKNOWN_KEYS.fullmatch(finding.message)):
        return False
    start = re.match(r"obj (\d+) (\d+)", finding.where)
    found: Object | None = pdf.get_object(int(start[1]), int(start[2])) if start else pdf.trailer
    for index, key in STEP.findall(finding.where):
        if isinstance(found, Array) and index:
            found = found[int(index)]
        else:
            found = found.get(key) if isinstance(found, Dictionary | Stream) and key else None
    return isinstance(found, Dictionary | Stream) and drop(found, *keys[1].split(", "))
