"""The batching keys of config.yaml, on the engine that takes batches."""

import io
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from ocrserve.dataplane.scheduler import Scheduler
from ocrserve.document.options import ReadOptions
from ocrserve.engines.openvino.networks import OpenVinoNetwork
from ocrserve.limits import Limits
from ocrserve.repository.loading.loader import Loader
from tests.support.editing import edit
from tests.support.pictures import encoded, line, page

LONG_WAIT = {"max_queue_delay_microseconds": 10_000_000}


@pytest.fixture
def root(slim, tmp_path):
    return shutil.copytree(slim, tmp_path / "models")


def read_together(root, engine, model, images):
    """Return each request's text, and the batches that ran."""
    snapshot = Loader(root, engine, None).snapshot([model])

    def read(image):
        return scheduler.read(snapshot.model(model), io.BytesIO(encoded(image)), "image", ReadOptions()).pages[0].text

    with closing(Scheduler(engine, Limits())) as scheduler, ThreadPoolExecutor(len(images)) as pool:
        return list(pool.map(read, images)), snapshot.attempts["rec", 1].outcome.batches


@pytest.mark.parametrize(
    ("keys", "batches"),
    [
        ({"max_batch_size": 4, "dynamic_batching": LONG_WAIT}, {(320, 4): 2}),
        ({"max_batch_size": 64, "dynamic_batching": LONG_WAIT | {"preferred_batch_size": [8]}}, {(320, 8): 1}),
        ({"max_batch_size": 1}, {(320, 1): 8}),
    ],
)
def test_lines_of_different_requests_share_batches(root, reference, keys, batches):
    edit(root / "rec/config.yaml", max_batch_size=2)
    edit(root / "rec_320/config.yaml", **keys)
    wanted = [f"No {number}" for number in range(20, 28)]
    assert read_together(root, reference, "rec", [line(text) for text in wanted]) == (wanted, batches)


def test_a_page_may_have_more_lines_than_a_batch(root, reference):
    edit(root / "rec/config.yaml", max_batch_size=2, dynamic_batching={"max_queue_delay_microseconds": 500_000})
    wanted = [f"Row {number}" for number in range(20, 25)]
    (text,), batches = read_together(root, reference, "sys", [page(*wanted, size=(320, 360))])
    assert text.splitlines() == wanted
    assert max(size for _, size in batches) == 2


def test_instance_group_limits_how_many_run_at_once(root, cpu, monkeypatch):
    run, only_one = OpenVinoNetwork.run, threading.Lock()

    def run_alone(*arguments, **settings):
        assert only_one.acquire(blocking=False)
        try:
            return run(*arguments, **settings)
        finally:
            only_one.release()

    monkeypatch.setattr(OpenVinoNetwork, "run", run_alone)
    edit(root / "rec/config.yaml", instance_group=[{"count": 1}, {"count": 4, "kind": "KIND_GPU"}])
    assert read_together(root, cpu, "rec", [line("No 20")] * 16) == (["No 20"] * 16, {(128, 1): 16})


def test_keys_that_cannot_hold_say_so(root, cpu):
    edit(root / "rec/config.yaml", max_batch_size=8, dynamic_batching=LONG_WAIT)
    edit(root / "det/config.yaml", instance_group=[{"kind": "KIND_GPU"}])
    edit(root / "rec_320/config.yaml", instance_group=[{"count": 1}])
    snapshot = Loader(root, cpu, None).snapshot(["det", "rec", "rec_320"])
    assert "instance_group: no effect, as its lines share strips" in snapshot.model("rec_320").note
    assert "dynamic_batching, max_batch_size: cpu runs one image at a time" in snapshot.model("rec").note
    assert "every group is KIND_GPU" in str(snapshot.failures[0].error)
