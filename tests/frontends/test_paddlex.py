import base64
import io

import httpx
import pytest
from PIL import Image

from tests.support.pictures import SAMPLE, SAMPLE_LINES, encoded, page, pdf

PNG = base64.b64encode(SAMPLE.read_bytes()).decode()


@pytest.fixture
def ocr(lite_server):
    def post(**fields):
        reply = httpx.post(f"{lite_server.app}/ocr", json={"file": PNG, "fileType": 1} | fields, timeout=60)
        assert reply.json()["errorCode"] == (0 if reply.is_success else reply.status_code)
        return reply.json()

    return post


def pruned(reply):
    return reply["result"]["ocrResults"][0]["prunedResult"]


@pytest.mark.parametrize("file", [PNG, PNG.rstrip("="), f"data:image/png;base64,{PNG}"], ids=["plain", "bare", "data"])
def test_an_image(ocr, file):
    reply = ocr(file=file, logId="mine", textDetThresh=None, unknown=1)
    width, height = Image.open(SAMPLE).size
    assert (reply["logId"], reply["errorMsg"]) == ("mine", "Success")
    assert reply["result"]["dataInfo"] == {"width": width, "height": height, "type": "image"}
    result = pruned(reply)
    assert (result["rec_texts"], result["textline_orientation_angles"]) == (SAMPLE_LINES, [-1] * 3)
    xs, ys = zip(*result["rec_polys"][0], strict=True)
    assert result["rec_boxes"][0] == [min(xs), min(ys), max(xs), max(ys)]


def test_a_pdf_is_read_to_its_end_at_144_dpi(ocr):
    wanted = [f"Sheet {number}" for number in range(20, 31)]
    result = ocr(file=base64.b64encode(pdf(*(page(text, size=(400, 100)) for text in wanted))).decode(), fileType=0)[
        "result"
    ]
    assert result["dataInfo"] == {"numPages": 11, "pages": [{"width": 288, "height": 72}] * 11, "type": "pdf"}
    assert [entry["prunedResult"]["rec_texts"][0] for entry in result["ocrResults"]] == wanted


def test_every_frame_of_a_tiff_is_read_and_a_turned_one_upright(ocr):
    frames = [page("First sheet"), page("Second sheet").rotate(90, expand=True)]
    result = ocr(file=base64.b64encode(encoded(frames[0], "TIFF", save_all=True, append_images=frames[1:])).decode())[
        "result"
    ]
    sizes = [{"width": frame.width, "height": frame.height} for frame in frames]
    assert result["dataInfo"] == {"numPages": 2, "pages": sizes, "type": "tiff"}
    first, second = (entry["prunedResult"] for entry in result["ocrResults"])
    assert first["rec_texts"] + second["rec_texts"] == ["First sheet", "Second sheet"]
    left, top, right, bottom = second["rec_boxes"][0]
    assert left < right < 100 < top < bottom


def test_options_hold_for_one_request(ocr):
    usual = pruned(ocr())
    strict = pruned(ocr(textRecScoreThresh=1))
    assert (strict["rec_texts"], strict["dt_polys"]) == ([], usual["dt_polys"])
    assert pruned(ocr(textDetUnclipRatio=2.5))["rec_boxes"][0][0] < usual["rec_boxes"][0][0]
    assert pruned(ocr(textDetLimitType="max", textDetLimitSideLen=32))["dt_polys"] != usual["dt_polys"]
    assert pruned(ocr(textDetLimitSideLen=64))["rec_texts"] == SAMPLE_LINES
    assert pruned(ocr()) == usual


def test_words_and_pictures_on_request(ocr):
    reply = ocr(returnWordBox=True, visualize=True)
    assert pruned(reply)["text_word"][0] == ["Invoice", " ", "2041"]
    first, space, second = pruned(reply)["text_word_boxes"][0]
    assert first[0] < first[2] == space[0] <= space[2] == second[0] < second[2]
    drawn = Image.open(io.BytesIO(base64.b64decode(reply["result"]["ocrResults"][0]["ocrImage"])))
    assert any(red > green + 100 for _, (red, green, _) in drawn.getcolors(1 << 24))


def test_a_blank_page_has_empty_lists(ocr):
    result = pruned(ocr(file=base64.b64encode(encoded(page())).decode()))
    assert (result["rec_texts"], "textline_orientation_angles" in result) == ([], False)


@pytest.mark.parametrize(
    ("fields", "hint"),
    [
        ({"file": "https://example.invalid/scan.png"}, "fetches nothing"),
        ({"fileType": None}, "File type cannot be determined"),
        ({"fileType": 2}, "fileType"),
        ({"file": PNG[:400]}, "Invalid input file"),
        ({"file": "扫描"}, "Invalid input file"),
    ],
)
def test_a_wrong_request_is_422(ocr, fields, hint):
    reply = ocr(**fields)
    assert (reply["errorCode"], hint in reply["errorMsg"], "result" in reply) == (422, True, False)


def test_health(lite_server):
    assert httpx.get(f"{lite_server.app}/health").json()["errorMsg"] == "Healthy"
