"""Floors for the tuned path: on generated pages, and beside the reference on real ones."""

from functools import partial

import pytest
from PIL import Image

from ocrserve.devices.samples import scanned_statement
from ocrserve.document.scoring import characters, f1, numbers, words
from tests.support import degraded
from tests.support.commands import ocrserve
from tools import weights


def test_the_score_counts_missing_and_surplus_words():
    assert f1([("Total due: 12", "total 12 12")], words) == pytest.approx(200 / 3)
    assert f1([("Ａ b", "ab")], characters) == 100  # noqa: RUF001
    assert f1([("1,250.00 on 3 May", "1,250. 00 on 3 Mai")], numbers) == pytest.approx(40)


@pytest.mark.parametrize(
    ("spoilt", "floors"),
    [
        ([degraded.fax], {words: 86, numbers: 74}),
        # On one receipt, a single number is worth three points.
        ([partial(degraded.receipt, seed) for seed in range(8)], {words: 86, numbers: 88}),
        ([degraded.chinese_scan], {characters: 98, numbers: 90}),
    ],
)
def test_a_degraded_page_is_still_read(pristine, tmp_path, spoilt, floors):
    truths = {}
    for number, (image, lines) in enumerate(make() for make in spoilt):
        image.save(page := tmp_path / f"{number}.png")
        truths[page] = "\n".join(lines)
    readings = ocrserve("read", *truths, "--repository", pristine).stdout.split("\f")
    for tokens, floor in floors.items():
        assert f1(zip(truths.values(), readings, strict=True), tokens) >= floor, readings


@pytest.mark.parametrize(
    ("kind", "count", "tokens", "floor"),
    [("forms", 4, words, 90), ("receipts", 2, words, 93), ("chinese", 1, characters, 99)],
)
def test_tuning_costs_little_accuracy(corpus, pristine, kind, count, tokens, floor):
    pages = sorted(path for path in (corpus / kind).iterdir() if path.suffix in (".png", ".jpg"))[:count]
    truths = [page.with_suffix(".txt").read_text("utf-8") for page in pages]
    scores = {}
    for device in ("cpu", "reference"):
        readings = ocrserve("read", *pages, "--repository", pristine, "--device", device).stdout.split("\f")
        scores[device] = f1(zip(truths, readings, strict=True), tokens)
    assert scores["cpu"] > max(floor, scores["reference"] - 1), scores


def test_the_tiny_pair_is_tuned_and_reads_a_statement(tmp_path):
    image, truth = scanned_statement(0, 150)
    Image.fromarray(image).save(page := tmp_path / "page.png")
    with weights.repository("tiny") as root:
        assert ocrserve("models", "list", "--repository", root).stdout.count("PP-OCRv6 tiny") >= 2
        reading = ocrserve("read", page, "--repository", root).stdout
    assert min(f1([(truth, reading)], tokens) for tokens in (words, numbers)) >= 97, reading
