import json
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
import pytest

from ocrserve.batch.runners import ray_cluster, ray_data
from ocrserve.batch.runners.ray_data import RayRunner, pool_for, worker_device
from ocrserve.batch.runners.ray_worker import Worker, packed, unpacked
from tests.support.batches import counts, failures, numbered_pdf, picture, reading, untimed
from tests.support.commands import eventually, ocrserve
from tests.support.editing import copy_version, truncate
from tools.weights import OCRSERVE

CLUSTER = """
from ocrserve.batch.runners.ray_cluster import connect
connect("local", 1)
import ray
print(ray.get_runtime_context().gcs_address, flush=True)
input()
"""


@pytest.fixture
def ray_logs(monkeypatch, tmp_path):
    """Ray's files go to folders of the test's own. A socket's path must be short."""
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:
        monkeypatch.setenv("RAY_TMPDIR", folder)
        monkeypatch.setenv("HOME", str(tmp_path))
        yield Path(folder, "ray/session_latest/logs")


def described(process):
    """Yield the processes that it started, with their command lines and their sockets' hosts."""
    for child in psutil.Process(process.pid).children(recursive=True):
        with suppress(psutil.Error):
            ends = (end for link in child.net_connections() for end in (link.laddr, link.raddr) if end)
            yield child, " ".join(child.cmdline()), {end.ip.removeprefix("::ffff:") for end in ends}


def test_a_killed_worker_costs_no_page(read, scans, out, slim, ray_logs, tmp_path, monkeypatch):
    root = shutil.copytree(slim, tmp_path / "models")
    # Each load of the models logs this version's fault.
    truncate(copy_version(root, "rec", 2) / "model.onnx")
    (scans / "a 发票.png").write_bytes(picture("Total 12.50"))
    (scans / "cut.png").write_bytes(picture("Cut")[:200])
    (scans / "long.pdf").write_bytes(numbered_pdf(60))
    options = ["--format=txt,json,pdf,overlay,md", "--repository", root]

    with reading("scans", "--out", "out", "--ray=local", "--threads=2", *options) as driver:
        eventually(lambda: (out / "a 发票.png.txt").exists() or driver.poll() is not None)
        busy = eventually(lambda: [p for p, title, _ in described(driver) if ".submit" in title and "MapW" in title])
        busy[0].kill()
        assert not (out / "long.pdf.txt").exists()
        cluster = list(described(driver))
        messages = driver.communicate(timeout=300)[1]

    assert (driver.returncode, counts(messages)) == (1, (2, 0, 1)), messages
    assert all(
        line.startswith(("error: scans/cut", "warning: rec 2", "out: ", "The failures"))
        or line.endswith((" left", "RAY_BACKEND_LOG_LEVEL to 3"))
        for line in messages.splitlines()
    ), messages
    loads = [log.read_text().count("rec 2 is not in use") for log in ray_logs.glob("worker-*.err")]
    assert [count for count in loads if count] == [1, 1, 1]
    # The API server is what reports usage and asks for cloud metadata.
    assert not any("dashboard.py" in title for _, title, _ in cluster)
    assert {host for _, _, hosts in cluster for host in hosts} == {"127.0.0.1"}
    eventually(lambda: not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p, _, _ in cluster))

    shutil.rmtree(root / "rec/2")
    read("scans", "--out", "local", *options, status=1)
    assert (untimed(out), failures(out)) == (untimed(tmp_path / "local"), failures(tmp_path / "local"))
    (scans / "cut.png").unlink()
    monkeypatch.delattr(ray_cluster, "connect")
    for folder in ("out", "local"):
        assert counts(read("scans", "--out", folder, "--ray=local", *options)) == (0, 2, 0)


def test_a_running_cluster_is_joined_and_left_running(scans, ray_logs, monkeypatch):
    monkeypatch.setenv("RAY_AUTH_TOKEN", "sesame")
    (scans / "a.pdf").write_bytes(numbered_pdf(5))
    (scans / "b.png").write_bytes(picture("Last"))
    command = [sys.executable, "-c", CLUSTER]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as head:
        try:
            address = head.stdout.readline().strip()
            # Ray would stay in this process.
            read = partial(ocrserve, "read", "scans", "--ray", address, program=OCRSERVE)
            assert "no node with a GPU" in read("--device=cuda", status=2).stderr
            printed = read("--format=json").stdout
        finally:
            head.communicate("\n", 120)
    texts = [page["text"] for line in printed.splitlines() for page in json.loads(line)["pages"]]
    assert texts == [*(f"Sheet {number}" for number in range(1, 6)), "Last"]


def test_a_cluster_that_is_not_there_is_told_at_once(read, scans):
    (scans / "a.png").write_bytes(picture("Unread"))
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        assert "cannot be reached" in read("scans", "--ray", f"127.0.0.1:{reserved.getsockname()[1]}", status=2)


@pytest.mark.parametrize(
    ("nodes", "device", "max_cores", "pool"),
    [
        ([{"CPU": 2}], "auto", None, (2, 1)),
        ([{}, {"CPU": 64}, {"CPU": 32}], "cpu", None, (24, 4)),
        ([{"CPU": 64}], "reference", 8, (2, 4)),
        ([{"CPU": 64}, {"CPU": 16, "GPU": 2}], "cuda", None, (2, 8)),
        ([{"CPU": 96, "GPU": 4}], "cuda", 48, (2, 24)),
        ([{"CPU": 8, "GPU": 4}], "cuda:1", None, (4, 2)),
    ],
)
def test_the_pool_fills_the_nodes_that_suit_the_device(nodes, device, max_cores, pool):
    assert pool_for(nodes, worker_device(device, "cpu", True).gpus, max_cores) == pool


@pytest.mark.parametrize(
    ("mode", "here", "has_gpus", "asked"),
    [
        ("auto", "cuda", True, ("auto", 1)),
        ("auto", "cpu", True, ("cpu", 0)),
        ("gpu", "cpu", True, ("gpu", 1)),
        ("gpu", "cpu", False, ("gpu", 0)),
        ("auto", "coreml", False, ("auto", 0)),
    ],
)
def test_an_actor_asks_for_a_gpu_where_its_mode_would_use_one(mode, here, has_gpus, asked):
    assert worker_device(mode, here, has_gpus) == asked


def test_a_file_that_kills_a_gpus_worker_costs_none_of_those_read_beside_it(read, scans, out, monkeypatch):
    def answers(runner, parts, pool, _):
        worker = Worker(runner._setup)
        for part in parts:
            if pool.parts_at_once == 1 and "deadly" not in part.job.source:
                yield unpacked(worker(packed(part)))

    for name in ("a", "deadly", "z"):
        (scans / f"{name}.png").write_bytes(picture(name))
    monkeypatch.setattr(RayRunner, "start", lambda _: None)
    monkeypatch.setattr(RayRunner, "_pool", lambda _: ray_data._Pool(worker_device("gpu", "cpu", True), 1, 1, 2))
    monkeypatch.setattr(RayRunner, "_answers", answers)
    assert "deadly.png: Ray's workers kept dying" in read("scans", "--out", "out", "--ray=local", status=1)
    assert sorted(file.name for file in out.glob("*.txt")) == ["a.png.txt", "z.png.txt"]
