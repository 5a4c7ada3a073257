import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont

from ocrserve.document.tree import Line, Word, Words
from ocrserve.ocr.recognise.buckets import OVERLAP
from ocrserve.ocr.recognise.ctc import STEP_WIDTH, Character, Steps, decode
from ocrserve.ocr.recognise.second_look import Stretch, corrected, doubtful_stretches, looks_at_page
from ocrserve.ocr.recognise.strips import GAP, PLACES, pack, used
from ocrserve.stages.detect import Detect
from ocrserve.stages.order import Order
from ocrserve.stages.recognise import Recognise
from tests.support.pictures import page

LENGTHS = st.lists((st.integers(3, 8) | st.integers(3, 600)).map(lambda steps: steps * STEP_WIDTH), max_size=80)


@given(LENGTHS, st.sampled_from([768, 1536]))
def test_every_column_of_every_line_gets_a_place_of_its_own(lengths, width):
    strips = pack(lengths, width)
    for strip in strips:
        assert len(strip) <= PLACES
        assert used(strip) <= width
        assert all(after.left - before.left - before.columns >= GAP for before, after in pairwise(strip))
    for line, length in enumerate(lengths):
        slots = sorted(slot for strip in strips for slot in strip if slot.line == line)
        assert (slots[0].start, slots[-1].start + slots[-1].columns) == (0, length)
        assert all(before.start + before.columns - after.start == OVERLAP for before, after in pairwise(slots))


def spelled(text, doubtful="", left=0):
    chances = [0.5 if sign in doubtful else 0.99 for sign in text]
    return [Character(text[i], chance, left + 16 * i + 8, certainty=chance) for i, chance in enumerate(chances)]


def test_only_doubtful_words_are_looked_at_again():
    assert doubtful_stretches(spelled("pay the bearer"), 0.7) == []
    assert doubtful_stretches(spelled("pay tbe dealer", "b"), 0.7) == [Stretch(56, 120)]
    assert doubtful_stretches(spelled("qay it bearer", "qb"), 0.7) == [Stretch(0, math.inf)]
    assert doubtful_stretches([], 0.7) == [Stretch(0, math.inf)]


@pytest.mark.parametrize(("text", "blank", "doubted"), [("15", 0.99, False), ("15", 0.8, True), ("no", 0.8, False)])
def test_a_number_with_room_for_a_lost_digit_gets_a_second_look(text, blank, doubted):
    steps = Steps(np.array([1, 0, 2]), np.array([1, blank, 1]), np.zeros(3))
    assert bool(doubtful_stretches(decode(steps, ["", *text]), 0.8)) == doubted


def test_a_page_that_is_mostly_doubtful_is_read_whole():
    clean, spoilt = spelled("pay the dealer"), spelled("qay tbe dealer", "qb")
    assert looks_at_page([clean, spoilt], [224, 224], 0.7) == [(1, Stretch(0, 120))]
    assert looks_at_page([spoilt, spoilt], [224, 224], 0.7) == [(0, Stretch(0, math.inf)), (1, Stretch(0, math.inf))]


def test_a_second_reading_replaces_its_word_and_not_the_context():
    def after(again):
        return "".join(c.text for c in corrected(spelled("pay tbe dealer"), Stretch(56, 120), again))

    assert after(spelled("v the c", left=32)) == "pay the dealer"
    assert after([]) == "pay tbe dealer"


def test_a_second_reading_cannot_pass_over_a_sure_number():
    kept = corrected(spelled("7 boxes", "b"), Stretch(0, math.inf), spelled("boxes", left=32))
    assert "".join(character.text for character in kept) == "7 boxes"


def test_a_dense_page_reads_the_same_with_and_without_second_looks(models):
    wanted = [f"Item {row} of the ledger costs {1000 * row + 100}.00 in total" for row in range(1, 15)]
    image = Image.new("RGB", (700, 620), "white")
    for row, text in enumerate(wanted):
        ImageDraw.Draw(image).text((20, 20 + 42 * row), text, "black", ImageFont.load_default(24))
    pipeline, pixels = models.model("sys").pipeline, np.asarray(image)
    recogniser = pipeline.recogniser
    assert recogniser.draft
    for sure in (0, recogniser.reading.draft_sure, 1):
        changed = replace(recogniser, reading=replace(recogniser.reading, draft_sure=sure))
        assert (
            replace(pipeline, networks={**pipeline.networks, "rec": changed}).read(pixels).text.splitlines() == wanted
        )


def test_short_lines_and_figures_do_not_need_the_higher_score(models):
    kept = ["Sum", "Cash 10.00", "4/27/89"]
    pipeline, pixels = models.model("sys").pipeline, np.asarray(page("Harbour Books 7", *kept, size=(800, 400)))
    (usual,) = (stage for stage in pipeline.stages if isinstance(stage, Recognise))
    assert usual.min_long_score > usual.min_score
    strict = replace(pipeline, stages=(Detect(), replace(usual, min_long_score=1), Order()))
    assert strict.read(pixels).text.splitlines() == kept


@pytest.mark.parametrize(
    ("scores", "kept"),
    [({"Postage......": 0.3}, True), (dict.fromkeys("身份证号", 1), True), ({"Paid": 1, "Postage": 0.6}, False)],
)
def test_leaders_and_wide_spaces_do_not_make_a_line_a_scrawl(scores, kept):
    box = np.zeros((4, 2))
    line = Line(" ".join(scores), 0.7, box, Words(Word(text, box, score) for text, score in scores.items()))
    assert Recognise(0.5, 0.8)._is_text(line) == kept


@pytest.mark.parametrize(("word", "doubted"), [("wil", True), ("fll", True), ("Total", False), ("WILL", False)])
def test_thin_neighbours_get_a_second_look_at_a_slight_doubt(word, doubted):
    characters = [Character(sign, 0.85, 8 * place) for place, sign in enumerate(word)]
    assert bool(doubtful_stretches(characters, 0.7)) == doubted


@pytest.mark.parametrize(("word", "doubted"), [("O.00", True), ("1l5", True), ("2,O00", True), ("No", False)])
def test_a_letter_that_may_be_a_digit_gets_a_second_look_however_sure(word, doubted):
    assert bool(doubtful_stretches(spelled(word), 0.7)) == doubted


def test_neighbouring_numbers_stay_apart(models):
    wanted = ["Jan 15, 250.00 and Feb 20, 310.50", "Items 001, 002, 003", "We will fill all the bills"]
    pipeline, pixels = models.model("sys").pipeline, np.asarray(page(*wanted, size=(800, 300)))
    assert [line.text for line in pipeline.read(pixels).lines] == wanted
