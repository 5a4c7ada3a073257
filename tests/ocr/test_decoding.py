import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocrserve.ocr.recognise import buckets, ctc
from ocrserve.ocr.recognise.words import find_words, with_likely_spaces

ALPHABET = ctc.alphabet_of("abl.5中文")
BOX = np.array([[0, 0], [800, 0], [800, 40], [0, 40]], np.float32)


def steps(path, spaces=None):
    """`-` is the blank."""
    classes = np.array([0 if step == "-" else ALPHABET.index(step) for step in path], np.int32)
    return ctc.Steps(classes, np.full(len(path), 0.9), np.array(spaces or [0.0] * len(path)))


def text(characters):
    return "".join(character.text for character in characters)


@pytest.mark.parametrize(("path", "expected"), [("-bb-all-l-", "ball"), (" -a  b- ", "a b"), ("---", ""), ("- -", "")])
def test_repeats_merge_and_blanks_go(path, expected):
    assert text(ctc.decode(steps(path), ALPHABET)) == expected


@pytest.mark.parametrize(("path", "expected"), [("a--b", "a b"), (".--5", ".5"), ("中--文", "中文")])
def test_a_space_spread_over_steps_is_restored_between_latin_letters_only(path, expected):
    characters = ctc.decode(steps(path, [0, 0.3, 0.3, 0]), ALPHABET)
    assert text(with_likely_spaces(characters, 0.5)) == expected
    assert " " not in text(with_likely_spaces(characters, 0.52))


def test_words_get_their_own_stretch_of_the_line():
    words = find_words(ctc.decode(steps("a-b- --中-文"), ALPHABET), BOX, 80)
    assert [word.text for word in words] == ["ab", "中", "文"]
    assert [(round(word.box[0, 0]), round(word.box[1, 0])) for word in words] == [(0, 320), (480, 680), (680, 800)]


def test_overlapping_readings_that_differ_by_a_step_join_without_a_double():
    left, right = steps("a-b-l-5--.-"), steps("l--5-.-a-b")
    assert text(ctc.decode(ctc.join(left, right, 4), ALPHABET)) == "abl5.ab"


@given(st.floats(0, 20_000), st.sets(st.integers(4, 400), min_size=1), st.floats(0.5, 1))
def test_the_pieces_of_any_line_cover_it(natural, step_counts, squeeze):
    widths = [8 * count for count in sorted(step_counts)]
    fit = buckets.fit(natural, widths, squeeze)
    reach = 0
    for piece in fit.pieces:
        assert piece.bucket in widths
        assert piece.start < reach or piece.start == reach == 0
        reach = piece.start + piece.bucket
    assert natural * squeeze <= fit.columns <= reach
