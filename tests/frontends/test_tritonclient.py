"""The conformance suite: unmodified tritonclient, on both front ends, over HTTP and gRPC."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from tritonclient.utils import InferenceServerException

from tests.support.clients import Client, texts
from tests.support.commands import ocrserve
from tests.support.decoding import each_format
from tests.support.pictures import SAMPLE, SAMPLE_LINES, bad_files, encoded, line, page, pdf

PNG = SAMPLE.read_bytes()


@pytest.fixture(params=["http", "grpc"])
def client(request, server):
    with closing(Client(server, request.param)) as connected:
        yield connected


def refusal(call, *arguments, **settings):
    with pytest.raises(InferenceServerException) as raised:
        call(*arguments, **settings)
    return raised.value.status(), raised.value.message()


def test_health(client):
    assert client.triton.is_server_live()
    assert client.triton.is_server_ready()
    assert client.triton.is_model_ready("rec_320", "1")
    assert not client.triton.is_model_ready("sys", "2")
    assert not client.triton.is_model_ready("nothing")


@pytest.mark.parametrize(
    ("model", "tensors"),
    [
        ("det", "image BYTES 1; polys FP32 -1 4 2; scores FP32 -1"),
        ("rec", "image BYTES -1; texts BYTES -1; scores FP32 -1"),
        ("rec_320", "crops UINT8 -1 48 320 3; texts BYTES -1; scores FP32 -1"),
        ("sys", "image BYTES 1; boxes FP32 -1 4 2; texts BYTES -1; scores FP32 -1; pages INT32 -1; document BYTES 1"),
    ],
)
def test_metadata_lists_the_tensors(client, model, tensors):
    metadata = client.get("model_metadata", model)
    listed = [[t["name"], t["datatype"], *t["shape"]] for t in metadata["inputs"] + metadata["outputs"]]
    assert "; ".join(" ".join(map(str, tensor)) for tensor in listed) == tensors
    assert (metadata["name"], metadata["versions"]) == (model, ["1"])


def test_config_index_and_server_metadata(client):
    config = client.get("model_config", "sys")
    config = config.get("config", config)
    assert list(config["version_policy"]) == [{"lite": "latest", "triton": "specific"}[client.frontend]]
    assert (config["input"][0]["data_type"], config.get("max_batch_size", 0)) == ("TYPE_STRING", 0)
    index = client.get("model_repository_index")
    assert {"name": "rec_3200", "version": "1", "state": "READY"} in (
        index if isinstance(index, list) else index["models"]
    )
    assert client.get("server_metadata")["name"] == {"lite": "ocrserve", "triton": "triton"}[client.frontend]


def test_sys_gives_tensors_that_agree_with_its_document(client):
    result = client.send("sys", pdf(page("One"), page("Two", "Three"), page("Four")), parameters={"pages": "2-3"})
    assert texts(result) == ["Two", "Three", "Four"]
    assert result.as_numpy("pages").tolist() == [2, 2, 3]
    lines = [line for page in json.loads(result.as_numpy("document")[0])["pages"] for line in page["lines"]]
    assert result.as_numpy("boxes").tolist() == [line["box"] for line in lines]
    assert result.as_numpy("scores") == pytest.approx([line["score"] for line in lines], abs=1e-4)


@pytest.fixture(scope="module")
def form(corpus):
    return min((corpus / "forms").glob("*.png"))


@pytest.fixture(scope="module")
def printed(form, pristine):
    return json.loads(ocrserve("read", form, "--repository", pristine, "--format", "json").stdout)


def test_a_real_form_reads_as_it_does_from_the_command(client, form, printed):
    served = json.loads(client.send("sys", form.read_bytes()).as_numpy("document")[0])
    assert len(served["pages"][0]["lines"]) > 20
    assert served["pages"] == printed["pages"]


def test_det_finds_the_boxes_that_sys_reads(client):
    detected = client.send("det", PNG)
    assert detected.as_numpy("polys").tolist() == client.send("sys", PNG).as_numpy("boxes").tolist()
    assert (detected.as_numpy("scores") > 0.5).tolist() == [True] * 3


def test_rec_keeps_the_order_of_any_number_of_lines(client):
    wanted = [f"Cheque {number}" for number in range(120, 140)] + [""]
    assert texts(client.send("rec", *(encoded(line(text)) for text in wanted))) == wanted
    assert client.send("rec").as_numpy("scores").shape == (0,)


@pytest.mark.parametrize("width", [320, 3200])
def test_a_bucket_reads_padded_crops(client, width):
    crops = np.full((3, 48, width, 3), 128, np.uint8)
    for crop, text in zip(crops, ["Total 12.50", "Paid"], strict=False):
        crop[:, : line(text).width] = line(text)
    assert texts(client.infer(f"rec_{width}", crops, "crops")) == ["Total 12.50", "Paid", ""]


def test_a_blank_page_gives_empty_tensors(client):
    result = client.send("sys", encoded(page()))
    assert [result.as_numpy(name).shape for name in ("boxes", "texts", "pages")] == [(0, 4, 2), (0,), (0,)]
    assert client.send("det", encoded(page())).as_numpy("polys").shape == (0, 4, 2)


def test_outputs_come_as_asked_with_the_id_and_version(client):
    reply = client.reply_of(client.send("sys", PNG, outputs=["scores", "texts", "texts"], request_id="r-7"))
    assert sorted(output["name"] for output in reply["outputs"]) == ["scores", "texts"]
    assert (reply["id"], reply["model_name"], reply["model_version"]) == ("r-7", "sys", "1")


def test_every_format_is_read(client):
    assert {kind: texts(client.send("sys", content)) for kind, content in each_format().items()} == {
        kind: ["Total 12.50"] for kind in each_format()
    }


@pytest.mark.parametrize("name", bad_files())
def test_a_bad_file_is_refused_by_name(client, name):
    content, cause = bad_files()[name]
    for model, files, label in (
        ("sys", [content], "image"),
        ("det", [content], "image"),
        ("rec", [PNG, content], "image[1]"),
    ):
        status, message = refusal(client.send, model, *files)
        assert status == client.status["invalid"]
        assert message.startswith(f"{label}: ")
        assert cause in message


@pytest.mark.parametrize(
    ("model", "array", "settings", "kind", "hint"),
    [
        ("nothing", [PNG], {}, "not found", "det, rec"),
        ("sys", [PNG], {"model_version": "2"}, "not found", "serves 1"),
        ("sys", [PNG], {"model_version": "0"}, "not found", "serves 1"),
        ("sys", [PNG], {"name": "picture"}, "invalid", "'image'"),
        ("sys", [PNG], {"outputs": ["words"]}, "invalid", "texts"),
        ("sys", [PNG], {"parameters": {"dpi": "high"}}, "invalid", "dpi"),
        ("sys", [b"https://example.invalid/scan.png"], {}, "invalid", "URL"),
        ("sys", [PNG, PNG], {}, "invalid", "Send [1]"),
        ("sys", [[PNG]], {}, "invalid", "batch dimension"),
        ("sys", np.zeros(1, np.float32), {}, "invalid", "Send BYTES"),
        ("det", [pdf(page(), page())], {}, "invalid", "parameter pages"),
        ("rec_320", np.zeros((1, 48, 300, 3), np.uint8), {"name": "crops"}, "invalid", "320"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_request_is_told_what_is_right(client, model, array, settings, kind, hint):
    array = np.array(array, object) if isinstance(array, list) else array
    status, message = refusal(client.infer, model, array, **settings)
    assert status == client.status[kind]
    # What Triton refuses itself, it refuses in its own words.
    assert hint in message or (client.frontend == "triton" and hint not in ("dpi", "parameter pages", "URL"))


@pytest.mark.parametrize("algorithm", ["gzip", "deflate"])
def test_compression_changes_no_answer(client, algorithm):
    ways = ["request_", "response_"] if client.transport == "http" else [""]
    assert texts(client.send("sys", PNG, **{f"{way}compression_algorithm": algorithm for way in ways})) == SAMPLE_LINES


def test_statistics_count_each_version(client):
    def counted():
        (entry,) = client.get("inference_statistics", "det", "1")["model_stats"]
        return entry["name"], entry["version"], int(entry["inference_stats"]["success"].get("count", 0))

    *_, before = counted()
    client.send("det", PNG)
    assert counted() == ("det", "1", before + 1)
    assert refusal(client.get, "inference_statistics", "nothing")[0] == client.status["invalid"]


def test_a_load_cannot_bring_code(client, tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')".encode()
    _, message = refusal(
        client.triton.load_model, "new", config='{"backend": "python"}', files={"file:1/model.py": code}
    )
    assert {"lite": "takes no config", "triton": "not allowed"}[client.frontend] in message
    assert not (tmp_path / "ran").exists()


def test_sixteen_clients_each_get_what_they_get_alone_while_others_send_bad_files(server):
    files = [encoded(page(f"Client {n}", SAMPLE_LINES[2], size=(20 * n, 150))) for n in range(20, 36)]
    done = threading.Event()

    def ask(index):
        with closing(Client(server, ["http", "grpc"][index % 2])) as client:
            result = client.send("sys", files[index])
        return texts(result), result.as_numpy("boxes").tolist(), result.as_numpy("scores").tolist()

    def misbehave(transport):
        with closing(Client(server, transport)) as client:
            while not done.wait(0.02):
                assert refusal(client.send, "sys", PNG[:500])[0] == client.status["invalid"]

    alone = [ask(index) for index in range(16)]
    with ThreadPoolExecutor(18) as pool:
        others = pool.map(misbehave, ["http", "grpc"])
        try:
            together = list(pool.map(ask, range(16)))
        finally:
            done.set()
        list(others)
    assert together == alone
    assert [answer[0] for answer in alone] == [[f"Client {n}", SAMPLE_LINES[2]] for n in range(20, 36)]
