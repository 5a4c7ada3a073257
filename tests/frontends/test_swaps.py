"""Changing the repository under a running server, on both front ends."""

import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import httpx
import numpy as np
import pytest
from tritonclient.utils import InferenceServerException

from tests.support.clients import Client, texts
from tests.support.commands import Server, eventually, ocrserve
from tests.support.editing import copy_version, edit, reverse_digits, truncate
from tests.support.pictures import encoded, line, page
from tests.support.tiny import TEXT

LINE, PAGE = encoded(line("Cheque 1234")), encoded(page("12", size=(128, 96)))
# Even versions have a dictionary with its digits reversed, so an answer shows which one really ran.
TEXT_OF = {"1": [TEXT], "2": [str(9 - int(TEXT))], "3": [TEXT]}


@pytest.fixture(scope="module")
def server(tiny, frontend, tmp_path_factory):
    """Its tests change different models."""
    root = shutil.copytree(tiny, tmp_path_factory.mktemp("swaps") / "models")
    # It starts all the same.
    (root / "ser/1").mkdir(parents=True)
    with Server(root, frontend=frontend) as running:
        yield running


@contextmanager
def traffic(server, ask, clients=8):
    """Yield the set of what `ask` has returned so far. Any failure of it fails the test."""
    seen, done = set(), threading.Event()

    def keep_asking(number):
        with closing(Client(server, ["http", "grpc"][number % 2])) as client:
            # Fifty requests a second in all, as more would only slow the swaps down.
            while not done.wait(clients / 50):
                seen.add(ask(client, number))

    with ThreadPoolExecutor(clients) as pool:
        results = pool.map(keep_asking, range(clients))
        try:
            yield seen
        finally:
            done.set()
            list(results)


def version_that_reads(client, number):
    if number < 6:
        result = client.send("rec", LINE)
        version = client.reply_of(result)["model_version"]
    else:
        result = client.send("sys", PAGE)
        version = json.loads(result.as_numpy("document")[0])["models"]["rec"]
    assert texts(result) == TEXT_OF[version]
    return version


def test_versions_come_and_go_and_no_request_is_lost(server, tmp_path):
    rec = server.repository / "rec"

    def settles_on(version):
        eventually(lambda: server.live("rec") == [version])
        seen.clear()
        eventually(lambda: version in seen)

    with traffic(server, version_that_reads) as seen:
        settles_on("1")
        reverse_digits(shutil.copytree(rec / "1", tmp_path / "draft")).rename(rec / "2")
        settles_on("2")

        truncate(shutil.copytree(rec / "1", tmp_path / "draft") / "model.onnx")
        (tmp_path / "draft").rename(rec / "3")
        assert "half copied" in eventually(lambda: server.versions("rec").get("3", {}).get("reason"))
        settles_on("2")
        eventually(lambda: "rec 3 is not in use" in server.log)

        shutil.copyfile(rec / "1/model.onnx", rec / "3/model.onnx")
        settles_on("3")
        shutil.rmtree(rec / "3")
        settles_on("2")
        httpx.post(f"{server.app}/set_task_model/", data={"task": "rec", "model": "rec:2"}).raise_for_status()
        edit(rec / "config.yaml", version_policy={"specific": {"versions": [1]}})
        settles_on("1")

    with closing(Client(server, "http")) as client, pytest.raises(InferenceServerException) as raised:
        client.send("rec", LINE, model_version="2")
    assert raised.value.status() == "503"
    chosen = httpx.post(f"{server.app}/rec", files={"file": LINE})
    assert (chosen.status_code, "/set_task_model/ chose rec:2" in chosen.json()["error"]) == (503, True)


def test_a_staged_version_answers_by_name_until_it_is_promoted_and_rolled_back(server):
    root = server.repository
    edit(
        shutil.copytree(root / "rec", root / "trial", ignore=shutil.ignore_patterns("2", "3")) / "config.yaml",
        version_policy={"latest": {}},
    )
    weights = reverse_digits(shutil.copytree(root / "trial/1", root.parent / "reversed")) / "model.onnx"

    def after(*command):
        before = eventually(lambda: server.versions("trial"))
        ocrserve("models", *command, "--repository", root)
        eventually(lambda: server.versions("trial") != before)
        result = client.send("trial", LINE)
        (default,) = (version for version, entry in server.versions("trial").items() if entry["default"])
        assert (client.reply_of(result)["model_version"], texts(result)) == (default, TEXT_OF[default])
        return [entry["state"] for entry in server.versions("trial").values()]

    with closing(Client(server, "grpc")) as client:
        assert after("add", "trial", weights, "--stage") == ["live", "staged"]
        assert texts(client.send("trial:2", LINE)) == TEXT_OF["2"]
        if server.frontend == "lite":
            named = client.send("trial", LINE, model_version="2")
            digest = named.get_response().parameters["model_digest"].string_param
            assert (texts(named), digest) == (TEXT_OF["2"], server.versions("trial")["2"]["digest"])
        assert after("promote", "trial") == ["standby", "live"]
        assert after("rollback", "trial") == ["live", "rolled back"]
    refused = httpx.post(f"{server.app}/rec?model=trial:2", files={"file": LINE})
    assert "rolled back" in refused.json()["error"]
    assert all(f"trial 2 is {state}." in server.log for state in ("staged", "live", "rolled back"))


def test_a_server_is_ready_while_it_can_read(server):
    def state():
        ready = httpx.get(f"{server.app}/v2/health/ready").status_code
        return ready, httpx.post(f"{server.app}/sys", files={"file": PAGE}).status_code

    assert (server.versions("ser")[None]["state"], state()) == ("failed", (200, 200))
    for action, expected in (("unload", (503, 404)), ("load", (200, 200))):
        httpx.post(f"{server.app}/v2/repository/models/sys/{action}", timeout=90).raise_for_status()
        assert state() == expected
    away = server.repository.rename(server.repository.with_name("away"))
    try:
        assert "no repository" in eventually(lambda: httpx.get(f"{server.app}/models").json()["repository_error"])
        assert (state(), server.metric("ocrserve_version_broken", model="sys")) == ((200, 200), 1)
    finally:
        away.rename(server.repository)
    eventually(lambda: not httpx.get(f"{server.app}/models").json()["repository_error"])


def test_models_and_buckets_are_added_changed_and_removed(server):
    root, crops = server.repository, np.full((1, 48, 320, 3), 128, np.uint8)
    crops[0, :, : line("Paid").width] = line("Paid")

    def bucket_version(client, _):
        result = client.infer("rec_320", crops, "crops")
        assert texts(result) == [TEXT]
        return client.reply_of(result)["model_version"]

    with traffic(server, bucket_version, clients=2) as seen, closing(Client(server, "grpc")) as client:
        shutil.copytree(root / "rec_320", root / "rec_400")
        edit(shutil.copytree(root / "sys", root / "sys_strict") / "1/model.yaml", min_score=1)
        copy_version(root, "rec_320", 2)
        edit(root / "det/config.yaml", version_policy={"all": {}})
        copy_version(root, "det", 2)
        eventually(lambda: server.live("rec_400") and server.live("det") == ["1", "2"] and "2" in seen)
        wider = np.pad(crops, [(0, 0), (0, 0), (0, 80), (0, 0)], constant_values=128)
        assert texts(client.infer("rec_400", wider, "crops")) == [TEXT]
        assert (texts(client.send("sys", PAGE)), texts(client.send("sys_strict", PAGE))) == (TEXT_OF["1"], [])
        assert [client.reply_of(client.send("det", PAGE, model_version=v))["model_version"] for v in ("1", "")] == [
            "1",
            "2",
        ]

        shutil.rmtree(root / "sys_strict")
        shutil.rmtree(root / "rec_320/2")
        eventually(lambda: not server.versions("sys_strict") and server.live("rec_320") == ["1"])
        assert not client.triton.is_model_ready("sys_strict")

        # The app port takes these on either front end.
        for action, ready in (("unload", False), ("load", True)):
            httpx.post(f"{server.app}/v2/repository/models/det/{action}", timeout=90).raise_for_status()
            assert client.triton.is_model_ready("det") == ready
            assert texts(client.send("sys", PAGE)) == TEXT_OF["1"]


@pytest.mark.parametrize("transport", ["http", "grpc"])
def test_tritonclient_unloads_and_loads_on_the_lightweight_server(lite_server, transport):
    with closing(Client(lite_server, transport)) as client:
        client.triton.unload_model("det")
        try:
            assert lite_server.versions("det")["1"]["state"] == "unloaded"
            with pytest.raises(InferenceServerException, match="no available versions"):
                client.send("det", PAGE)
        finally:
            client.triton.load_model("det")
        assert client.send("det", PAGE).as_numpy("polys").shape == (1, 4, 2)
        client.triton.unload_model("nothing")
        with pytest.raises(InferenceServerException, match="no folder"):
            client.triton.load_model("nothing")
