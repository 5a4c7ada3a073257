"""Generated scans with known text."""

import io
from pathlib import Path

import pikepdf
from PIL import Image, ImageDraw, ImageFont

SAMPLE = Path(__file__).parents[2] / "docs" / "sample.png"
SAMPLE_LINES = ["Invoice 2041", "Payee: Harbour Books Ltd", "Total 1,284.50"]


def page(*lines, size=(640, 320)):
    image = Image.new("RGB", size, "white")
    for row, text in enumerate(lines):
        ImageDraw.Draw(image).text((40, 30 + 60 * row), text, "black", ImageFont.load_default(32))
    return image


def line(text):
    font = ImageFont.load_default(32)
    image = Image.new("RGB", (round(font.getlength(text)) + 16, 48), "white")
    ImageDraw.Draw(image).text((8, 4), text, "black", font)
    return image


def encoded(image, format="PNG", **settings):
    buffer = io.BytesIO()
    image.save(buffer, format, **settings)
    return buffer.getvalue()


def pdf(*images):
    """At 200 DPI, so that a rendered page has its image's size."""
    return encoded(images[0], "PDF", save_all=True, append_images=images[1:], resolution=200, quality=95)


def with_damaged_image(content, number):
    def spoil(document):
        (image,) = document.pages[number - 1].Resources.XObject.as_dict().values()
        image.write(b"no picture", filter=image.Filter)

    return changed_pdf(content, spoil)


def changed_pdf(content, change=lambda _: None, **saving):
    with pikepdf.open(io.BytesIO(content)) as document:
        change(document)
        document.save(buffer := io.BytesIO(), **saving)
    return buffer.getvalue()


def long_pdf(count):
    """Its pages share one image, so it is small."""
    return changed_pdf(pdf(page("Again")), lambda document: document.pages.extend([document.pages[0]] * (count - 1)))


def failing_pdf():
    """It opens, and its first page can be read. The second declares an image that is past the limit."""

    def enlarge(document):
        for image in document.pages[1].Resources.XObject.as_dict().values():
            image.Width = image.Height = 60_000

    return changed_pdf(pdf(page("One"), page("Two")), enlarge)


def endless_pdf(pages=1):
    """Each page is covered with a shading 100,000 times, which takes PDFium most of an hour."""
    document, buffer = pikepdf.new(), io.BytesIO()
    ramp = {"/FunctionType": 2, "/Domain": [0, 1], "/N": 1}
    colours = pikepdf.Name.DeviceGray
    shading = pikepdf.Dictionary(ShadingType=2, ColorSpace=colours, Coords=[0, 0, 600, 0], Function=ramp)
    contents = document.make_stream(b"/S sh\n" * 100_000)
    for _ in range(pages):
        sheet = document.add_blank_page()
        sheet.Contents, sheet.Resources = contents, pikepdf.Dictionary(Shading={"/S": shading})
    document.save(buffer)
    return buffer.getvalue()


def bad_files():
    """Return each file's content, and a word of the message that it must get."""
    png, jpeg, two_pages = SAMPLE.read_bytes(), encoded(page("Cut"), "JPEG"), pdf(page("One"), page("Two"))
    return {
        "empty.png": (b"", "empty"),
        "cut.png": (png[: len(png) // 2], "truncated"),
        "header.png": (png[:20], "truncated"),
        "cut.jpg": (jpeg[: len(jpeg) // 2], "truncated"),
        "cut.pdf": (two_pages[: len(two_pages) // 2], "truncated"),
        "preallocated.pdf": (two_pages[: len(two_pages) // 2] + bytes(200_000), "truncated"),
        "page.jpg": (b"<html>Please sign in</html>", "not a PNG"),
    }
