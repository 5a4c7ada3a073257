from itertools import pairwise

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from ocrserve.document.tree import Line, Page, Word, Words
from ocrserve.ocr.figures.doubts import SURE, doubtful_numbers
from ocrserve.ocr.figures.points import with_lost_points_marked, with_marks_of_column
from ocrserve.ocr.geometry import parts, whole
from ocrserve.ocr.ink.blobs import rectangle
from ocrserve.ocr.recognise.ctc import Character
from ocrserve.ocr.recognise.second_look import Stretch, corrected, doubtful_stretches
from ocrserve.stages.base import Context, PageWork
from ocrserve.stages.figures import CheckFigures
from tests.support.pictures import line as picture_of_line

FONT = ImageFont.load_default(26)


def sheet(*rows):
    image = Image.new("RGB", (760, 60 * len(rows) + 40), "white")
    for row, text in enumerate(rows):
        ImageDraw.Draw(image).text((30, 25 + 60 * row), text, "black", FONT)
    return image


def draw_comb(image, top, text, gap=0, width=36):
    for place in range(10):
        left = 250 + place * (width + gap)
        ImageDraw.Draw(image).rectangle((left, top, left + width + 1, top + 43), outline="black", width=2)
        ImageDraw.Draw(image).text((left + width / 2, top + 22), text[place : place + 1], "black", FONT, anchor="mm")


@pytest.fixture
def read(models):
    return lambda image: models.model("sys").pipeline.read(np.asarray(image))


def doubts(page):
    return [warning for warning in page.warnings if warning.kind == "doubtful_number"]


def test_there_are_as_many_stars_as_were_printed(read):
    rows = ["Card ************4471", "Account 52*******9653", "Visa **** **** 1828"]
    page = read(sheet(*rows))
    assert page.text.splitlines() == rows
    assert [word.text for line in page.lines for word in line.words] == " ".join(rows).split()
    assert not page.warnings


def test_leaders_are_left_out_and_points_are_kept(read):
    rows = [f"Interest paid {'.' * 60}17.94", f"Service charge{'.' * 55} 8.50", "Fee........356.21", "Rate .75 a day."]
    page = read(sheet(*rows))
    assert " ".join(page.text.split()) == "Interest paid 17.94 Service charge 8.50 Fee 356.21 Rate .75 a day."
    assert not page.warnings


def test_a_short_leader_is_left_out_too(read):
    rows = [f"Tax{'.' * dots}{dots}74.80" for dots in range(4, 13)]
    assert read(sheet(*rows)).text.split() == [word for dots in range(4, 13) for word in ("Tax", f"{dots}74.80")]


def test_a_footnote_mark_is_not_one_more_digit(read):
    marks = {"Net profit 4,250": "1", "Annual fee 120.00": "7", "Staff 381": "12", "Serial 42501": ""}
    image = sheet(*marks)
    for row, (text, mark) in enumerate(marks.items()):
        ImageDraw.Draw(image).text(
            (31 + FONT.getlength(text), 24 + 60 * row), mark, "black", FONT.font_variant(size=16)
        )
    wanted = ["Net profit 4,250¹", "Annual fee 120.00⁷", "Staff 381¹²", "Serial 42501"]
    assert read(image).text.splitlines() == wanted


def test_characters_in_boxes_come_as_words_also_askew(read):
    image = sheet("Account", "", "Name")
    draw_comb(image, 20, "4091172650")
    draw_comb(image, 140, "WILL HILL", gap=6)
    page = read(image.rotate(1, Image.Resampling.BICUBIC, fillcolor="white"))
    assert page.text.splitlines() == ["Account", "4091172650", "Name", "WILL HILL"]
    assert not page.warnings


def test_a_table_of_single_digits_is_not_joined(read):
    image = sheet("", "")
    draw_comb(image, 20, "4791372658")
    draw_comb(image, 62, "2385946712")
    assert read(image).text.split() == list("47913726582385946712")


def test_signs_runs_and_spaces_stay_as_printed_without_a_warning(read):
    rows = ["Fee 73.15- and (356.21)", "Ref 000000000004471100000000", "Sum 2100.00 or 2 100.00", "August 3, 2014"]
    page = read(sheet(*rows))
    assert page.text.splitlines() == rows
    assert not page.warnings


def checked(models, printed, *words):
    """Run the stage on a line that was read as these words."""
    image = np.asarray(picture_of_line(printed))
    ends = np.cumsum([0, *map(len, words)]) / len("".join(words))
    boxes = parts(whole(image), list(pairwise(ends)))
    return after_the_stage(models, image, Line(" ".join(words), 1.0, whole(image), Words(map(Word, words, boxes))))


def after_the_stage(models, image, line):
    work = PageWork(image, Page(1, image.shape[1], image.shape[0], lines=[line]))
    CheckFigures().run(work, Context(models.model("sys").pipeline.networks))
    return work.page


@pytest.mark.parametrize("words", [("2", "100.00"), ("2,", "100.00"), ("2,100.", "00")])
def test_a_space_inside_a_number_stays_only_if_the_ink_has_it(models, words):
    for printed in ("".join(words), " ".join(words)):
        page = checked(models, printed, *words)
        assert (page.text, page.warnings) == (printed, [])


@pytest.mark.parametrize(
    ("text", "doubted"),
    [
        ("7.698.28", True),
        ("123.00135.33", True),
        ("1.234,001.135,33", True),
        (".17.94", True),
        ("7.698,28", False),
        ("12.03.19", False),
    ],
)
def test_a_malformed_amount_is_flagged_and_not_changed(models, text, doubted):
    page = checked(models, text, text)
    assert (page.text, len(doubts(page))) == (text, doubted)


@pytest.mark.parametrize("blur", [4, 6])
def test_a_smudged_number_is_flagged_with_its_box_and_a_low_score(models, blur):
    picture, smudge = picture_of_line("Due 7,356,893.65"), (135, 0, 200, 48)
    picture.paste(picture.crop(smudge).filter(ImageFilter.GaussianBlur(blur)), smudge)
    image = np.asarray(picture)
    page = after_the_stage(models, image, models.model("sys").pipeline.recogniser.read(image, whole(image)))
    label, *figures = page.lines[0].words
    assert figures
    assert max(word.score for word in figures) < SURE < label.score
    assert [warning.box.tolist() for warning in doubts(page)] == [word.box.tolist() for word in figures]


def spelled(text, probability):
    return [Character(sign, probability, 16 * place + 8, certainty=probability) for place, sign in enumerate(text)]


@pytest.mark.parametrize(("first", "doubted"), [("18.50", False), ("13.50", True), ("1850", True)])
def test_readings_that_disagree_make_a_number_doubtful(first, doubted):
    second = corrected(spelled(first, 0.6), Stretch(0, 100), spelled("18.50", 0.95))
    assert (min(character.certainty for character in second) < SURE) == doubted


def test_a_number_gets_a_second_look_sooner_than_a_word():
    assert doubtful_stretches(spelled("18.50", 0.8), 0.7)
    assert not doubtful_stretches(spelled("bearer", 0.8), 0.7)


def test_a_second_look_does_not_make_a_letter_of_a_digit():
    assert corrected(first := spelled("0.80", 0.8), Stretch(0, 100), spelled("O.80", 0.9)) == first


@pytest.mark.parametrize(("printed", "doubted"), [("0", False), ("8", True), ("6", True)])
def test_a_lone_weak_zero_is_believed_if_its_ink_is_a_ring(models, printed, doubted):
    image = np.asarray(picture_of_line(printed))
    line = Line("0", 0.7, whole(image), Words([Word("0", whole(image), 0.7)]))
    assert len(doubts(after_the_stage(models, image, line))) == doubted


def test_the_surer_of_two_readings_of_a_number_stays_and_is_doubted():
    kept = corrected(spelled("18.50", 0.88), Stretch(0, 100), spelled("13.50", 0.6))
    assert "".join(character.text for character in kept) == "18.50"
    assert min(character.certainty for character in kept) < SURE


@pytest.mark.parametrize(("first", "second"), [("1,482.60", "1.482.60"), ("1.482.60", "1,482.60")])
def test_of_two_readings_the_well_formed_amount_stays_and_is_doubted(first, second):
    kept = corrected(spelled(first, 0.9), Stretch(0, 200), spelled(second, 0.9))
    assert "".join(character.text for character in kept) == "1,482.60"
    assert min(character.certainty for character in kept) < SURE


@pytest.mark.parametrize(
    ("others", "read_as", "origin", "wanted"),
    [
        (["73.15"], "1.482.60", "ocr", "1,482.60"),
        (["73.15"], "-1,201,482,60", "ocr", "-1,201,482.60"),
        (["73,15"], "1.482.60", "ocr", "1.482,60"),
        (["73,15", "8.50"], "1.482.60", "ocr", "1.482.60"),
        (["2.905.38"], "1.482.60", "ocr", "1.482.60"),
        (["73.15"], "14.03.26", "ocr", "14.03.26"),
        (["14.03.26"], "123.456.78", "ocr", "123.456.78"),
        (["192.168.10.12"], "192.168.100.25", "ocr", "192.168.100.25"),
        (["Rs.2,073.15"], "1.482.60", "ocr", "1,482.60"),
        (["73.15"], "1.482.60", "pdf", "1.482.60"),
    ],
)
def test_an_amount_with_one_mark_for_both_takes_those_of_its_column(others, read_as, origin, wanted):
    rows = [(text, rectangle(0, 40 * row, 100, 40 * row + 30)) for row, text in enumerate([read_as, *others])]
    line, *_ = with_marks_of_column([Line(text, 1, box, Words([Word(text, box)]), origin) for text, box in rows])
    assert [line.text, *line.words.texts] == [wanted, wanted]
    assert bool(doubtful_numbers(line)) == (wanted != read_as)


def test_the_marks_of_a_column_leave_an_earlier_word_of_the_line_alone():
    left, right, below = rectangle(0, 0, 100, 30), rectangle(120, 0, 220, 30), rectangle(120, 40, 220, 70)
    row = Line(
        "1.482.605 1.482.60", 1, rectangle(0, 0, 220, 30), Words([Word("1.482.605", left), Word("1.482.60", right)])
    )
    line, _ = with_marks_of_column([row, Line("73.15", 1, below, Words([Word("73.15", below)]))])
    assert line.text == "1.482.605 1,482.60"


def column_with(read, last, others=("12.50", "308.15", "7.40")):
    """A star stands for a point that the scanner has lost."""
    image = sheet(*["Payment"] * (len(others) + 1))
    for row, text in enumerate([*others, last]):
        whole_part, _, cents = text.rpartition("*")
        for x, part in ((700, cents), (700 - FONT.getlength(f".{cents}"), whole_part)):
            ImageDraw.Draw(image).text((x, 25 + 60 * row), part, "black", FONT, anchor="ra")
    return read(image)


@pytest.mark.parametrize("amount", ["2*44", "-317*56", "1,041*88"])
def test_an_amount_that_has_lost_its_point_is_doubtful_in_a_column_of_amounts(read, amount):
    page = column_with(read, amount)
    assert doubts(page)
    assert all(warning.box[:, 1].min() > 190 for warning in doubts(page))


def test_a_whole_number_among_amounts_is_not_doubtful_nor_are_pairs_of_digits_elsewhere(read):
    assert not column_with(read, "2026").warnings
    assert not column_with(read, "Sort code 20 45 77").warnings
    assert not column_with(read, "17*01", ("14*01", "15*01", "16*01")).warnings


@pytest.mark.parametrize(
    ("printed", "boldness", "origin", "doubted"),
    [("44.80", 1, "ocr", True), ("44.80", 1, "pdf", False), ("4480", 5, "ocr", False)],
)
def test_a_point_that_was_printed_but_not_read_is_doubtful(printed, boldness, origin, doubted):
    image = sheet("12.50", printed).convert("L")
    image = np.asarray(image.filter(ImageFilter.MinFilter(boldness)) if boldness > 1 else image)
    boxes = [rectangle(26, 26 + 60 * row, 102, 56 + 60 * row) for row in range(2)]
    lines = [Line(t, 1, box, Words([Word(t, box)]), origin) for t, box in zip(("12.50", "4480"), boxes, strict=True)]
    assert [bool(doubtful_numbers(line)) for line in with_lost_points_marked(image, lines)] == [False, doubted]
