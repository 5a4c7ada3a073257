"""The recogniser's faster graphs, beside the plain one, in float32."""

import numpy as np
import pytest
from PIL import Image

from ocrserve.graphs.graph import parse_graph
from ocrserve.networks import editing
from ocrserve.networks.tuning import Tuning, choose_tuning
from ocrserve.ocr.recognise import ctc
from ocrserve.ocr.recognise.strips import pack, read_strips
from tests.support import pictures


@pytest.fixture(scope="module")
def alphabet(models):
    return models.model("rec").pipeline.recogniser.alphabet


@pytest.fixture
def load(weights, reference, alphabet):
    def run(tuning):
        graphs = editing.prepare_recogniser(parse_graph(weights.rec.read_bytes()), tuning, alphabet, [320])
        return [reference.load(*graph) for graph in graphs]

    return run


def text_of(steps, alphabet):
    return "".join(character.text for character in ctc.decode(steps, alphabet))


@pytest.mark.parametrize("quick", [False, True])
def test_a_line_in_a_strip_is_read_as_if_it_were_alone(load, alphabet, quick):
    network = load(Tuning(draft_height=32))[quick]
    texts, (rows, width) = ["Total 1", "5.26", "white on black", "Net 30"], network.shapes[-1]
    lines = [np.asarray(pictures.line(text).resize((16 * len(text) + 16, rows - 1))) for text in texts]
    lines[2] = 255 - lines[2]
    (strip,) = pack([line.shape[1] for line in lines], width)
    together = read_strips(network, [strip], lines.__getitem__)
    for slot, text in zip(strip, texts, strict=True):
        alone = read_strips(network, [[slot]], lines.__getitem__)[slot.line]
        assert text_of(together[slot.line], alphabet) == text_of(alone, alphabet) == text
        np.testing.assert_allclose(together[slot.line][1][:-1], alone[1][: slot.columns // ctc.STEP_WIDTH], atol=0.05)


def test_the_shortlist_gives_the_classes_of_the_whole_dictionary(load, weights, cpu, alphabet, corpus):
    sure = choose_tuning(cpu, parse_graph(weights.rec.read_bytes()), {})[0].shortlist
    (whole,), (short,) = load(Tuning()), load(Tuning(shortlist=sure))
    form = Image.open(min((corpus / "chinese").glob("*.jpg"))).convert("RGB")
    bands = [form.crop((300, top, 900, top + 90)) for top in range(300, 1800, 45)]
    read = ""
    for image in (*bands, pictures.line("Total due 12.50"), pictures.line("£5 © «net» ±2")):
        pixels = np.asarray(image.resize((320, 48)))[None]
        wanted, got = (ctc.Steps(*(output[0] for output in network.run(pixels))) for network in (whole, short))
        if ctc.score_of(ctc.decode(wanted, alphabet)) > 0.9:
            assert text_of(got, alphabet) == text_of(wanted, alphabet)
            read += text_of(got, alphabet)
    assert sure
    assert sum(not sign.isascii() for sign in read) > 20
