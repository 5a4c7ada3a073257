"""Reading a page's lines in strips: all of them quickly at a low height, then the doubtful words at full size."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ocrserve.document.tree import Line, Quad
from ocrserve.ocr.geometry import Colour, crop, juts_out, parts, sides
from ocrserve.ocr.network import Mapper, Network, Pixels
from ocrserve.ocr.recognise import ctc, second_look
from ocrserve.ocr.recognise.ctc import STEP_WIDTH, Character
from ocrserve.ocr.recognise.recogniser import Recogniser
from ocrserve.ocr.recognise.second_look import Stretch
from ocrserve.ocr.recognise.strips import pack, read_strips, used
from ocrserve.ocr.recognise.strokes import squeeze_for

# A line gets this much more than the least width that its strokes need.
SLACK = 1.1
MIN_COLUMNS = 3 * STEP_WIDTH
# A quick strip that is emptier costs more than its lines do at full size.
MIN_FILL = 0.3
# A page that scores lower in the quick reading is probably upside down.
UPRIGHT = 0.85


class Patch(NamedTuple):
    box: Quad
    columns: int
    paper: Colour | None = None


@dataclass(frozen=True)
class StripRecogniser(Recogniser):
    """Its networks take the strips of `ocr.strips`."""

    draft: Network | None = None

    def read_each(self, image: Pixels, boxes: Sequence[Quad], spread: Mapper) -> list[Line | None]:
        if not self.draft:
            return [None] * len(boxes)
        patches = [None if juts_out(box, image) else self.squeezed(image, box) for box in boxes]
        lines = iter(self._read_patches(image, list(filter(None, patches)), spread))
        return [patch and next(lines) for patch in patches]

    def _read_on(self, image: Pixels, box: Quad, paper: Colour | None) -> Line:
        patch = self.squeezed(image, box, paper)
        (characters,) = self._characters(image, [patch], map)
        if (wide := self._patch(box, 1, paper)).columns > patch.columns and ctc.may_hide_a_character(characters):
            patch, (characters,) = wide, self._characters(image, [wide], map)
        return self._written(characters, box, patch.columns)

    def _read_stretched(self, image: Pixels, box: Quad, stretch: float) -> Line:
        (characters,) = self._characters(image, [patch := self._patch(box, stretch)], map)
        return self._written(characters, box, patch.columns)

    def _read_patches(self, image: Pixels, patches: Sequence[Patch], spread: Mapper) -> Sequence[Line | None]:
        drafts = self._drafts(image, patches, spread)
        if drafts and ctc.score_of([character for characters in drafts.values() for character in characters]) < UPRIGHT:
            # Read one by one, the first few lines tell how the page is turned, and the rest are spared.
            return [None] * len(patches)
        firsts = [drafts.get(index, []) for index in range(len(patches))]
        looks = second_look.looks_at_page(firsts, [patch.columns for patch in patches], self.reading.draft_sure)
        seen = [second_look.with_context(stretch, patches[index].columns) for index, stretch in looks]
        close = [self._part(patches[index], stretch) for (index, _), stretch in zip(looks, seen, strict=True)]
        readings = self._characters(image, close, spread)
        for (index, stretch), (left, right), patch, characters in zip(looks, seen, close, readings, strict=True):
            again = [c._replace(centre=left + c.centre * (right - left) / patch.columns) for c in characters]
            drafts[index] = second_look.corrected(drafts.get(index, []), stretch, again)
        lines = (self._written(drafts[index], patch.box, patch.columns) for index, patch in enumerate(patches))
        return [self._widened(image, line) for line in lines]

    def _drafts(self, image: Pixels, patches: Sequence[Patch], spread: Mapper) -> dict[int, list[Character]]:
        """Lines that would leave a strip mostly empty get none."""
        assert self.draft
        width = self.draft.shapes[-1][1]
        strips = pack([patch.columns for patch in patches], width)
        if strips and used(last := strips[-1]) < MIN_FILL * width and not any(slot.start for slot in last):
            strips.pop()
        steps = read_strips(self.draft, strips, _cropper(image, patches, self.draft), spread)
        return {index: ctc.decode(line, self.alphabet) for index, line in steps.items()}

    def _characters(self, image: Pixels, patches: Sequence[Patch], spread: Mapper) -> Iterator[list[Character]]:
        strips = pack([patch.columns for patch in patches], self.network.shapes[-1][1])
        steps = read_strips(self.network, strips, _cropper(image, patches, self.network), spread)
        return (ctc.decode(steps[index], self.alphabet) for index in range(len(patches)))

    def squeezed(self, image: Pixels, box: Quad, paper: Colour | None = None) -> Patch:
        pixels = _pixels(image, self._patch(box, 1, paper), _height(self.network))
        return self._patch(box, min(1, SLACK * squeeze_for(pixels, self.reading.squeeze)), paper)

    def _part(self, patch: Patch, stretch: Stretch) -> Patch:
        return self._patch(parts(patch.box, [(stretch.left / patch.columns, stretch.right / patch.columns)])[0], 1)

    def _patch(self, box: Quad, squeeze: float, paper: Colour | None = None) -> Patch:
        length, across = sides(box)
        steps = round(squeeze * _height(self.network) * length / max(across, 1) / STEP_WIDTH)
        return Patch(box, max(MIN_COLUMNS, steps * STEP_WIDTH), paper)


def _height(network: Network) -> int:
    return network.shapes[0][0] - 1


def _cropper(image: Pixels, patches: Sequence[Patch], network: Network) -> Callable[[int], Pixels]:
    """Crops are made when their strip is read, as those of a dense page would take hundreds of MiB."""
    return lambda index: _pixels(image, patches[index], _height(network))


def _pixels(image: Pixels, patch: Patch, height: int) -> Pixels:
    return crop(image, patch.box, patch.columns, height, patch.paper)
