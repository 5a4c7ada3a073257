import io
import zipfile
from dataclasses import replace

import pytest
from PIL import Image

from ocrserve.document.tree import with_fields
from ocrserve.errors import InputError
from ocrserve.outputs import overlay
from ocrserve.outputs.base import Rendered
from tests.support.outputs import document_of, line_at, page_of, rendered
from tests.support.pictures import encoded

WHITE = (255, 255, 255)


def drawn(page):
    blank = encoded(Image.new("L", (page.width, page.height), "white"))
    return Image.open(io.BytesIO(rendered("overlay", document_of(page), blank).content))


@pytest.mark.parametrize(("size", "scale"), [((1000, 800), 1), ((2 * overlay.MAX_SIDE, 400), 0.5)])
def test_boxes_lie_on_their_lines_at_any_size(size, scale):
    image = drawn(page_of(line_at("Total", 100, 200), size=size))
    assert image.size == (size[0] * scale, size[1] * scale)
    edge, inside, outside = (image.getpixel((140 * scale, y * scale)) for y in (200, 215, 250))
    assert (edge, outside) == (overlay.LINE_COLOUR, WHITE)
    assert inside not in (edge, WHITE)


def test_entities_have_their_labels_colours_and_pairs_are_joined():
    labels = ["question", "answer", "header", "other", "payee"]
    entities = [(label, "", 1, line_at("Total", 100, 100 * row).box) for row, label in enumerate(labels, 1)]
    image = drawn(with_fields(page_of(), entities, [(0, 1)]))
    *usual, own = (image.getpixel((175, 100 * row)) for row in range(1, 6))
    assert usual == [overlay.LABEL_COLOURS[label] for label in labels[:4]]
    assert own in overlay.OWN_LABEL_COLOURS
    assert image.getpixel((142, 165)) == overlay.PAIR_COLOUR
    tags = [len(image.crop((100, top - 18, 180, top - 3)).getcolors()) > 1 for top in (400, 500)]
    assert tags == [False, True]


def test_an_archive_is_written_page_by_page_and_is_not_valid_after_a_failure():
    written = io.BytesIO()

    def pictures(*_):
        yield Rendered(b"first picture")
        assert b"first picture" in written.getvalue()
        raise InputError("The second page is damaged.")

    with pytest.raises(InputError):
        for piece in replace(overlay.FORMAT, render=pictures).as_one_file(
            document_of(page_of(), page_of(number=2)), None
        ):
            written.write(piece.content)
    assert not zipfile.is_zipfile(written)
