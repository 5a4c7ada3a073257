"""Every file is made first, so that veraPDF starts once."""

import io
import re
from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np
import pikepdf
import pytest
from fontTools.cffLib import FDArrayIndex, FDSelect, FontDict
from fontTools.fontBuilder import FontBuilder
from fontTools.misc.psCharStrings import T2CharString
from pikepdf import Array, Dictionary, Name, pdfa
from PIL import Image

from ocrserve.document.options import ReadOptions
from ocrserve.errors import InputError
from ocrserve.inputs.decode import open_pages
from ocrserve.limits import Limits
from ocrserve.outputs.searchable.font import Font
from tests.support.outputs import document_of, line_at, needs_poppler, page_of, poppler_text, rendered, searchable
from tests.support.pdfs import DRAWING, blank, broken_rules, looks, stored, typed
from tests.support.pictures import encoded

pytestmark = needs_poppler

LINE = line_at("Paid (已付) 1,284.50", 20, 40)
PAGE = page_of(LINE)
BOX = [0, 0, 500, 400]
PICTURE = Image.radial_gradient("L").convert("RGB")
SCRIPT = {"/S": Name.JavaScript, "/JS": "app.alert(1)"}
FADE = {"/FunctionType": 2, "/Domain": [0, 1], "/N": 1, "/C0": [1, 1, 1], "/C1": [0.8, 0, 0]}
THOUSANDTH = [0.001, 0, 0, 0.001, 0, 0]
CONFORMING, REFUSED = {}, {}


def conforming(change):
    CONFORMING[change.__name__] = change
    return change


def refused(cause):
    return lambda change: REFUSED.setdefault(change.__name__, (change, cause))


def draw(pdf, content, **resources):
    pdf.pages[0].Contents = pdf.make_stream(content)
    for kind, named in resources.items():
        pdf.pages[0].Resources[f"/{kind}"] = Dictionary(One=named)


def show(pdf, content, **keys):
    shape = {"Width": 256, "Height": 256, "BitsPerComponent": 8}
    draw(pdf, b"500 0 0 400 0 0 cm /One Do", XObject=pdf.make_stream(content, Subtype=Name.Image, **shape, **keys))


def annotate(pdf, subtype, **keys):
    note = pdf.make_indirect(Dictionary(Type=Name.Annot, Subtype=Name(subtype), Rect=[400, 300, 450, 350], **keys))
    pdf.pages[0].Annots = [*pdf.pages[0].get("/Annots", []), note]
    if subtype == "/Widget":
        pdf.Root.AcroForm = Dictionary(Fields=list(pdf.pages[0].Annots), XFA=pdf.make_stream(b"<xdp/>"))


def form(pdf, content=DRAWING, **keys):
    return pdf.make_stream(content, Subtype=Name.Form, BBox=BOX, **keys)


def odd_metadata(pdf):
    packet = b'<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description rdf:about="" '
    packet += b'xmlns:s="urn:scanner" s:tray="2"/></rdf:RDF>'
    return pdf.make_stream(packet, Type=Name.Metadata, Subtype=Name.XML)


@conforming
def private_data(pdf):
    show(pdf, PICTURE.tobytes(), ColorSpace=Name.DeviceRGB, Metadata=odd_metadata(pdf), Tray=2)
    pdf.Root.Metadata, pdf.pages[0].Metadata = odd_metadata(pdf), odd_metadata(pdf)
    pdf.pages[0].Resources.Properties = Dictionary(Placed=Dictionary(Metadata=odd_metadata(pdf)))
    pdf.pages[0].Trans, pdf.pages[0].ArtBox, pdf.trailer.Checksum = Dictionary(), [0, 0, 0, 0], Name.F00
    pdf.docinfo.Title = "Títle"


@conforming
def an_earlier_layer(pdf):
    draw(pdf, DRAWING + b" 3 Tr " + typed(line_at("Pald l,284.5O", 20, 40)))


@conforming
def a_font_that_is_not_used(pdf):
    draw(pdf, b"BT /F1 12 Tf ET " + DRAWING)


@conforming
def cmyk(pdf):
    show(
        pdf, Image.merge("CMYK", [*PICTURE.split(), Image.new("L", PICTURE.size)]).tobytes(), ColorSpace=Name.DeviceCMYK
    )
    pdf.pages[0].contents_add(b" 0.9 0.1 0.5 0.2 k 0 0 0.5 0.5 re f")


@conforming
def jpeg_2000(pdf):
    show(pdf, encoded(PICTURE, "JPEG2000"), Filter=Name.JPXDecode)


@conforming
def spot_colours_and_overprinting(pdf):
    red = Array([Name.Separation, Name.Red, Name.DeviceRGB, FADE])
    press = Dictionary(OP=True, OPM=1, TR=Name.Identity, BG2=Name.Default)
    draw(pdf, b"/One gs /One cs 1 scn 9 9 99 99 re f", ColorSpace=red, ExtGState=press)


@conforming
def patterns(pdf):
    fade = Dictionary(ShadingType=2, ColorSpace=Name.DeviceRGB, Coords=[0, 0, 500, 0], Function=FADE)
    keys = {"PatternType": 1, "PaintType": 1, "TilingType": 1, "XStep": 500, "YStep": 400}
    tile = pdf.make_stream(DRAWING, Type=Name.Pattern, BBox=BOX, Resources=Dictionary(), **keys)
    draw(pdf, b"/One sh /Pattern cs /One scn 0 0 500 400 re f", Shading=fade, Pattern=tile)


@conforming
def layers(pdf):
    layer = pdf.make_indirect(Dictionary(Type=Name.OCG, Name="Picture"))
    pdf.Root.OCProperties = Dictionary(OCGs=[layer], D=Dictionary(Order=[], AS=[]))
    draw(pdf, b"/OC /One BDC " + DRAWING + b" EMC", Properties=layer)


@conforming
def scripts_and_links(pdf):
    pdf.Root.OpenAction, pdf.pages[0].AA = SCRIPT, Dictionary(O=SCRIPT)
    annotate(pdf, "/Link", A=SCRIPT, Border=[0, 0, 0])
    annotate(pdf, "/Link", A=Dictionary(S=Name.URI, URI="https://example.com"), Border=[0, 0, 0])
    with pdf.open_outline() as outline:
        outline.root.append(pikepdf.OutlineItem("First", 0))


@conforming
def a_signed_form(pdf):
    annotate(pdf, "/Widget", FT=Name.Tx, T="Empty", AA=Dictionary(K=SCRIPT))
    annotate(pdf, "/Widget", FT=Name.Btn, T="Button", AP=Dictionary(N=form(pdf), D=form(pdf)))
    signature = Dictionary(Type=Name.Sig, ByteRange=[0, 9, 19, 9], Contents=b"\0")
    annotate(pdf, "/Widget", FT=Name.Sig, T="Signature", V=signature, AP=Dictionary(N=form(pdf)))


def drawn_font(pdf, text=b"a", glyph=b"600 0 0 0 600 600 d1 0 0 600 600 re f"):
    """As Chrome embeds a variable font or an emoji, and TeX a bitmap font. The text lies beside the page."""
    shape = {"FontBBox": [0, 0, 600, 600], "FontMatrix": THOUSANDTH, "Widths": [600, 600]}
    codes = {"FirstChar": 97, "LastChar": 98, "Encoding": {"/Differences": [97, Name.a, Name.b]}}
    font = Dictionary(Type=Name.Font, Subtype=Name.Type3, CharProcs={"/a": pdf.make_stream(glyph)}, **shape, **codes)
    draw(pdf, b"BT /One 20 Tf -90 90 Td (%b) Tj ET" % text, Font=pdf.make_indirect(font))


def outline_font(pdf, top=THOUSANDTH, part=THOUSANDTH, encoding="/Identity-H"):
    """A CID-keyed CFF font, whose scale typst and Distiller state in its parts."""
    builder = FontBuilder(1000, isTTF=False)
    builder.setupGlyphOrder(names := [".notdef", "cid00001"])
    builder.setupCFF("One", {}, {name: T2CharString(program=[600, "endchar"]) for name in names}, {})
    font, first = builder.font["CFF "].cff[0], FontDict()
    first.Private, first.FontMatrix = font.Private, list(part)
    font.ROS, font.FDArray, font.FDSelect = ("Adobe", "Identity", 0), FDArrayIndex(), FDSelect(format=0)
    font.FDArray.append(first)
    font.FDSelect.gidArray, font.FontMatrix = [0, 0], list(top)
    del font.Private
    builder.font.recalcBBoxes = False
    (host := Font()).string([("a", 15)])
    composite = host.embed(pdf)
    glyphs, composite.Encoding = composite.DescendantFonts[0], Name(encoding)
    del glyphs.CIDToGIDMap, glyphs.FontDescriptor.FontFile2
    glyphs.Subtype = Name.CIDFontType0
    glyphs.FontDescriptor.FontFile3 = pdf.make_stream(builder.font.getTableData("CFF "), Subtype=Name.CIDFontType0C)
    draw(pdf, b"BT /One 20 Tf -90 90 Td <0001> Tj ET", Font=composite)


conforming(drawn_font)
conforming(outline_font)
CONFORMING["a vertical font"] = partial(outline_font, encoding="/Identity-V")
REFUSED["a scale that veraPDF rejects"] = partial(outline_font, top=(1, 0, 0, 1, 0, 0)), "FontMatrix"
REFUSED["another scale"] = partial(outline_font, part=(0.002, 0, 0, 0.002, 0, 0)), "FontMatrix"
REFUSED["a glyph that is not drawn"] = partial(drawn_font, text=b"ab"), "glyph"
REFUSED["a glyph of another width"] = partial(drawn_font, glyph=b"900 0 d0"), "glyph"
REFUSED["a glyph with an unknown operator"] = partial(drawn_font, glyph=b"600 0 d0 spin"), "spin"


@refused("the font 'Helvetica' is not embedded")
def a_font_that_is_not_embedded(pdf):
    draw(pdf, typed(line_at("Dear customer", 100, 300)))


@refused("the font 'Helvetica' is not embedded")
def such_a_font_in_a_field_behind_private_keys(pdf):
    look = form(pdf, typed(line_at("Smith", 100, 300)), Resources=pdf.pages[0].Resources, Private=1)
    annotate(pdf, "/Widget", FT=Name.Tx, T="Name", V="Smith", AP=Dictionary(N=look))
    pdf.Root.Private = pdf.pages[0].Private = 1


@refused("no stored appearance")
def a_value_that_was_never_drawn(pdf):
    annotate(pdf, "/Widget", FT=Name.Tx, T="Name", V="Smith")


@refused("attached files")
def an_attachment(pdf):
    pdf.attachments["invoice.xml"] = b"<invoice/>"


@refused("annotation type not permitted")
def a_sound(pdf):
    annotate(pdf, "/Sound")


@refused("each side must be 3-14400")
def a_huge_page(pdf):
    pdf.pages[0].MediaBox = [0, 0, 20_000, 16_000]


@refused("JPEG 2000")
def jpeg_2000_with_two_channels(pdf):
    show(pdf, encoded(PICTURE.convert("LA"), "JPEG2000"), Filter=Name.JPXDecode)


@refused("the spot colour Red is defined in two ways")
def two_inks_of_one_name(pdf):
    spaces = [Array([Name.Separation, Name.Red, Name.DeviceRGB, FADE | {"/N": power}]) for power in (1, 2)]
    pdf.pages[0].Resources.ColorSpace = Dictionary(One=spaces[0], Two=spaces[1])


@refused("exceeds 32767")
def a_long_string_in_a_field(pdf):
    annotate(pdf, "/Widget", FT=Name.Tx, T="Name", V="a" * 40_000, AP=Dictionary(N=form(pdf)))


def made(change):
    change(pdf := blank())
    return stored(pdf, fix_metadata_version=False)


def archival(original, *pages, **options):
    return rendered("pdfa", document_of(*pages), original, **options)


def already_archival(flavour, change=lambda _: None):
    pdf = blank()
    del pdf.pages[0].Resources.Font
    pdf.docinfo.Title, pdf.docinfo.ModDate = "Títle", "D:20010203040506Z"
    pdfa.prepare(pdf, flavour)
    change(pdf)
    pdf.save(buffer := io.BytesIO(), **pdfa.resolve_save_kwargs(flavour))
    return buffer.getvalue()


def signed(pdf):
    signature = Dictionary(Type=Name.Sig, ByteRange=[0, 9, 19, 9], Contents=b"\0")
    annotate(pdf, "/Widget", FT=Name.Sig, T="Signature", F=4, V=signature, AP=Dictionary(N=form(pdf)))
    del pdf.Root.AcroForm.XFA


ORIGINALS = {name: made(change) for name, change in CONFORMING.items()}
IMAGES = {
    "jpeg": (encoded(PICTURE, "JPEG"), PICTURE.size),
    "fax": (encoded(PICTURE.convert("1", dither=Image.Dither.NONE), "TIFF", compression="group4"), PICTURE.size),
    "a speck": (encoded(PICTURE.resize((4, 2))), (4, 2)),
    "a ribbon": (encoded(Image.new("1", (9, 70_000), 1)), (9, 70_000)),
}
ARCHIVAL = {"1b": already_archival("1b"), "2b": already_archival("2b"), "3b": already_archival("3b", signed)}
ENCRYPTED = stored(blank(), encryption=pikepdf.Encryption(user="secret", owner="owner"))


@pytest.fixture(scope="module")
def results():
    found = {name: archival(original, PAGE) for name, original in ORIGINALS.items()}
    found |= {name: archival(image, page_of(LINE, size=size)) for name, (image, size) in IMAGES.items()}
    found |= {flavour: searchable(original, PAGE) for flavour, original in ARCHIVAL.items()}
    found["encrypted"] = archival(ENCRYPTED, PAGE, password="secret")
    found["plain"] = searchable(stored(blank()), PAGE)
    return found


@pytest.fixture(scope="module")
def of_corpus(request):
    """The plain and the archival PDF of each scan. Their pages are not read, as the text is not the subject."""
    try:
        folder = request.getfixturevalue("corpus") / "files"
    except pytest.skip.Exception:
        return {}
    found = {}
    for path in folder.iterdir():
        if path.suffix not in (".txt", ".jsonl") and not path.name.startswith(("enormous", "federal", "libreoffice")):
            with path.open("rb") as file, open_pages(file, ReadOptions(pages="1", dpi=30), Limits()) as (source,):
                page = page_of(LINE, size=source.decode().shape[1::-1])
            found[path.name] = path, archival(path.read_bytes(), page, dpi=200).content
    return found


@pytest.fixture(scope="module")
def verdicts(results, of_corpus, tmp_path_factory):
    files = {name: result.content for name, result in results.items()}
    return broken_rules(files | {name: made for name, (_, made) in of_corpus.items()}, tmp_path_factory.mktemp("pdfa"))


def assert_looks_the_same(content, original, within=0):
    one, other = (np.asarray(Image.open(io.BytesIO(looks(file, "-q", "-l", "1"))), int) for file in (content, original))
    assert abs(one - other).mean() <= within


def test_verapdf_can_fail_a_file(verdicts):
    assert verdicts["plain"][1]


@pytest.mark.parametrize("name", CONFORMING)
def test_a_pdf_is_made_to_conform(name, results, verdicts):
    assert verdicts[name] == ("PDF/A-2b", [])
    assert poppler_text(results[name].content).split() == LINE.text.split()
    # Poppler and PDFium guess a little differently what CMYK without a profile means.
    assert_looks_the_same(results[name].content, ORIGINALS[name], within=8 if name == "cmyk" else 0.5)


@pytest.mark.parametrize("name", IMAGES)
def test_an_image_conforms_and_always_gives_the_same_file(name, results, verdicts):
    image, size = IMAGES[name]
    assert verdicts[name] == ("PDF/A-2b", [])
    assert results[name] == archival(image, page_of(LINE, size=size))


def test_the_scans_of_the_corpus_conform(corpus, of_corpus, verdicts):
    assert len(of_corpus) > 25
    assert {name: verdicts[name] for name in of_corpus} == dict.fromkeys(of_corpus, ("PDF/A-2b", []))
    for path, content in of_corpus.values():
        if path.suffix == ".pdf":
            assert_looks_the_same(content, path.read_bytes(), within=0.5)


@pytest.mark.parametrize("name", REFUSED)
def test_one_that_cannot_conform_is_refused_with_the_cause(name):
    change, cause = REFUSED[name]
    with pytest.raises(InputError, match=f"cannot become PDF/A: .*{re.escape(cause)}.* use the format pdf"):
        archival(made(change), PAGE)


def test_what_is_lost_gets_a_warning(results, verdicts):
    warnings = {name: " ".join(result.warnings) for name, result in results.items() if result.warnings}
    assert warnings.keys() == {"scripts_and_links", "a_signed_form", "encrypted", "3b"}
    assert "scripts" in warnings["scripts_and_links"]
    assert "signature does not hold" in warnings["a_signed_form"]
    assert "opens without a password" in warnings["encrypted"]
    assert verdicts["encrypted"] == ("PDF/A-2b", [])


def test_links_bookmarks_and_the_title_stay(results):
    with pikepdf.open(io.BytesIO(results["scripts_and_links"].content)) as pdf:
        assert (pdf.pages[0].Annots[1].A.URI, pdf.Root.Outlines.First.Title) == ("https://example.com", "First")
    with pikepdf.open(io.BytesIO(results["private_data"].content)) as pdf:
        assert pdf.open_metadata()["dc:title"] == "Títle"


@pytest.mark.parametrize("flavour", ARCHIVAL)
def test_with_plain_pdf_it_stays_valid_and_says_that_it_was_modified(flavour, results, verdicts):
    assert verdicts[flavour] == (f"PDF/A-{flavour}", [])
    with pikepdf.open(io.BytesIO(results[flavour].content)) as pdf:
        metadata = pdf.open_metadata()
        assert datetime.now(UTC) - datetime.fromisoformat(metadata["xmp:ModifyDate"]) < timedelta(hours=1)
        assert metadata["dc:title"] == "Títle"
