"""The changes that PDF/A asks for and that leave the pages as they look. pikepdf makes the commonest."""

from contextlib import suppress

from pikepdf import Array, Dictionary, Name, Object, Pdf, Rectangle, Stream, pdfa

from ocrserve.outputs.searchable.archival.colours import define_cmyk, output_profile
from ocrserve.outputs.searchable.objects import MAX_POINTS, MIN_POINTS, dictionaries, drop, entry, listed
from ocrserve.outputs.searchable.signatures import unsign

DECRYPTED = "it is encrypted, which PDF/A forbids, so the copy opens without a password and has no restrictions."
SCRIPTS_DROPPED = "its scripts and automatic actions are left out, as PDF/A forbids them."
ACTIONS = ("/GoTo", "/GoToR", "/URI")
PAGE_TURNS = ("/NextPage", "/PrevPage", "/FirstPage", "/LastPage")
# By /Type or /Subtype: previews, editors' private data, hints for a press, and lists of glyphs that are often wrong.
DISPENSABLE = {
    "/Catalog": ("/PieceInfo", "/Requirements", "/SpiderInfo", "/Version", "/Extensions"),
    "/Page": ("/PieceInfo", "/Thumb", "/PresSteps"),
    "/Image": ("/Alternates", "/OPI"),
    "/Form": ("/PieceInfo", "/OPI"),
    "/FontDescriptor": ("/CIDSet", "/CharSet"),
}
# Halftones, and the mode of overprinting.
FOR_A_PRESS = ("/HT", "/HTP", "/OPM")


def mend(pdf: Pdf) -> list[str]:
    """Return a warning for each thing that a user may miss."""
    warnings = [DECRYPTED] if pdf.is_encrypted else []
    unsign(pdf)
    scripted = drop(entry(pdf.Root, "/Names"), "/JavaScript")
    for found in dictionaries(pdf):
        scripted |= _drop_actions(found)
        _tidy(found)
    for page in pdf.pages:
        _mend_boxes(page.obj)
        for annotation in listed(page.obj.get(Name.Annots)):
            if isinstance(annotation, Dictionary):
                _mend_annotation(pdf, annotation)
    # A form that is only XFA has no pages to show, and is refused.
    drop(entry(pdf.Root, "/AcroForm"), "/XFA", "/NeedAppearances")
    _mend_layers(entry(pdf.Root, "/OCProperties"))
    define_cmyk(pdf)
    prepared = pdfa.prepare(pdf, "2b", output_intent=output_profile(pdf))
    warnings += [f"{sentence}." for level, sentence in prepared.messages() if level == "warning"]
    return [*warnings, SCRIPTS_DROPPED] if scripted else warnings


def _drop_actions(owner: Object) -> bool:
    """Return whether it had one that is forbidden."""
    keys = ["/AA"] if isinstance(owner.get(Name.AA), Dictionary) and _has_actions(owner) else []
    if owner.get(Name.Subtype) == Name.Widget:
        keys.append("/A")
    elif _has_actions(owner):
        keys += [
            key for key in ("/A", "/PA", "/OpenAction", "/Next") if any(map(_is_forbidden, listed(owner.get(key))))
        ]
    return drop(owner, *keys)


def _has_actions(owner: Object) -> bool:
    """In a list of resources or destinations, /A and /AA are names like any other."""
    return any(key in owner for key in ("/Pages", "/Parent", "/Rect", "/FT", "/T", "/S"))


def _is_forbidden(action: Object) -> bool:
    if not isinstance(action, Dictionary) or not isinstance(kind := action.get(Name.S), Name):
        return False
    return kind not in ACTIONS and not (kind == Name.Named and action.get(Name.N) in PAGE_TURNS)


def _tidy(found: Object) -> None:
    for kind in (found.get(Name.Type), found.get(Name.Subtype)):
        drop(found, *next((keys for name, keys in DISPENSABLE.items() if kind == name), ()))
    # That of a placed picture or a font seldom keeps to the properties that PDF/A knows.
    if found.get(Name.Type) != Name.Catalog and _is_metadata(found.get(Name.Metadata)):
        del found.Metadata
    if found.get(Name.Subtype) == Name.CIDFontType2 and Name.CIDToGIDMap not in found:
        found.CIDToGIDMap = Name.Identity
    for _, state in entry(found, "/ExtGState").items():
        if isinstance(state, Dictionary):
            drop(state, *FOR_A_PRESS, *(key for key in ("/TR", "/TR2") if state.get(key) == Name.Identity))


def _is_metadata(value: object) -> bool:
    return isinstance(value, Stream) and value.get(Name.Subtype) not in ("/Image", "/Form")


def _mend_boxes(page: Object) -> None:
    """These three only guide a press."""
    for key in ("/ArtBox", "/BleedBox", "/TrimBox"):
        corners = page.get(key)
        with suppress(TypeError, ValueError):
            box = Rectangle(corners if isinstance(corners, Array) else Array())
            if all(MIN_POINTS <= abs(side) <= MAX_POINTS for side in (box.width, box.height)):
                continue
        drop(page, key)


def _mend_annotation(pdf: Pdf, annotation: Object) -> None:
    """Only its look at rest may stay, and an empty field must have one."""
    drop(looks := entry(annotation, "/AP"), "/D", "/R")
    if annotation.get(Name.Subtype) != Name.Widget:
        return
    kind, value = (annotation.get(key, entry(annotation, "/Parent").get(key)) for key in ("/FT", "/V"))
    if not looks.keys() and not value:
        annotation.AP = looks = Dictionary(N=pdf.make_stream(b"", Subtype=Name.Form, BBox=[0, 0, 1, 1]))
    if kind == Name.Btn and isinstance(looks.get(Name.N), Stream):
        state = annotation.AS = annotation.get(Name.AS, Name.Off)
        looks.N = Dictionary({str(state): looks.N})


def _mend_layers(layers: Object) -> None:
    """Each view of them needs a name of its own, and must list them all."""
    views = [
        view for view in listed(layers.get(Name.D)) + listed(layers.get(Name.Configs)) if isinstance(view, Dictionary)
    ]
    for number, view in enumerate(views, 1):
        if not (name := view.get(Name.Name)) or any(other.get(Name.Name) == name for other in views[: number - 1]):
            view.Name = f"View {number}"
        drop(view, "/AS")
        if isinstance(order := view.get(Name.Order), Array):
            shown = _flat(order)
            order.extend([layer for layer in listed(layers.get(Name.OCGs)) if layer.objgen not in shown])


def _flat(order: Object) -> set[tuple[int, int]]:
    return {found for item in listed(order) for found in (_flat(item) if isinstance(item, Array) else [item.objgen])}
