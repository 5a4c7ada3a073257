"""The recogniser's faster graphs, beside the plain one, in float32."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from ocrserve.graphs import distilled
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


@pytest.mark.parametrize(("draft_height", "quick"), [(32, False), (32, True), (distilled.HEIGHT, True)])
def test_a_line_in_a_strip_is_read_as_if_it_were_alone(load, weights, cpu, alphabet, draft_height, quick):
    choice = {"draft_height": draft_height, "int8": False}
    network = load(choose_tuning(cpu, parse_graph(weights.rec.read_bytes()), choice)[0])[quick]
    network = replace(network, shapes=network.shapes[-1:])
    texts, (rows, width) = ["Total 1", "5.26", "white on black", "Net 30"], network.shapes[-1]
    lines = [np.asarray(pictures.line(text).resize((16 * len(text) + 16, rows - 1))) for text in texts]
    lines[2] = 255 - lines[2]
    (strip,) = pack([line.shape[1] for line in lines], width)
    together = read_strips(network, [strip], lines.__getitem__)
    for slot, text in zip(strip, texts, strict=True):
        alone = read_strips(network, [[slot]], lines.__getitem__)[slot.line]
        assert text_of(together[slot.line], alphabet) == text_of(alone, alphabet) == text
        np.testing.assert_allclose(together[slot.line][1], alone[1], atol=0.01)


@pytest.mark.parametrize("source", ["weights", "other_export"])
def test_the_correction_makes_the_quick_copy_sure(request, source, cpu, alphabet):
    content, texts = (
        request.getfixturevalue(source).rec.read_bytes(),
        ["1,100,022.05", "Due date 31/12", "We will fill it"],
    )
    lines = [np.asarray(pictures.line(text).resize((len(text) // 2 * 24, distilled.HEIGHT))) for text in texts]

    def read(tuning):
        network = cpu.load(*editing.prepare_recogniser(parse_graph(content), tuning, alphabet, [])[1])
        strips = pack([line.shape[1] for line in lines], network.shapes[-1][1])
        readings = list(read_strips(network, strips, lines.__getitem__).values())
        doubt = sum(1 - character.probability for steps in readings for character in ctc.decode(steps, alphabet))
        return [text_of(steps, alphabet) for steps in readings], doubt

    tuning, _ = choose_tuning(cpu, parse_graph(content), {})
    corrected, doubt = read(tuning)
    _, doubt_without = read(replace(tuning, pupil={k: v * (".left" not in k) for k, v in tuning.pupil.items()}))
    assert corrected == texts
    assert doubt < doubt_without / 2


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
