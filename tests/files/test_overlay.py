import io
import zipfile
from dataclasses import replace

import pytest
from PIL import Image

from ocrserve.document.tree import Entity, Fields
from ocrserve.errors import InputError
from ocrserve.inputs.selection import PageOptions
from ocrserve.limits import Limits
from ocrserve.outputs import overlay
from tests.support.outputs import line_at, page_of
from tests.support.pictures import encoded

WHITE = (255, 255, 255)


def drawn(page):
    blank = io.BytesIO(encoded(Image.new("L", (page.width, page.height), "white")))
    (png,) = overlay.overlays([page], blank, PageOptions(), Limits())
    return Image.open(io.BytesIO(png))


@pytest.mark.parametrize(("size", "scale"), [((1000, 800), 1), ((2 * overlay.MAX_SIDE, 400), 0.5)])
def test_boxes_lie_on_their_lines_at_any_size(size, scale):
    image = drawn(page_of(line_at("Total", 100, 200), size=size))
    assert image.size == (size[0] * scale, size[1] * scale)
    edge, inside, outside = (image.getpixel((140 * scale, y * scale)) for y in (200, 215, 250))
    assert (edge, outside) == (overlay.LINE_COLOUR, WHITE)
    assert inside not in (edge, WHITE)


def test_entities_have_their_labels_colours_and_pairs_are_joined():
    labels = ["question", "answer", "header", "other", "payee"]
    entities = [Entity(label, "", 1, line_at("Total", 100, 100 * row).box) for row, label in enumerate(labels, 1)]
    image = drawn(replace(page_of(), fields=Fields(entities, [(0, 1)])))
    *usual, own = (image.getpixel((175, 100 * row)) for row in range(1, 6))
    assert usual == [overlay.LABEL_COLOURS[label] for label in labels[:4]]
    assert own in overlay.OWN_LABEL_COLOURS
    assert image.getpixel((142, 165)) == overlay.PAIR_COLOUR
    tags = [len(image.crop((100, top - 18, 180, top - 3)).getcolors()) > 1 for top in (400, 500)]
    assert tags == [False, True]


def test_an_archive_is_written_page_by_page_and_is_not_valid_after_a_failure():
    written = io.BytesIO()

    def pictures():
        yield b"first picture"
        assert b"first picture" in written.getvalue()
        raise InputError("The second page is damaged.")

    with pytest.raises(InputError):
        overlay.write_overlays([page_of(number=1), page_of(number=2)], pictures(), written.write)
    assert not zipfile.is_zipfile(written)
