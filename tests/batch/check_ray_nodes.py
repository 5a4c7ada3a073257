"""A Ray cluster of two nodes, started as a user would start it.

Such a cluster asks cloud metadata addresses, so each node has a network namespace with no route but to the other.
That needs root and iproute2, so this runs only when it is named: pytest tests/batch/check_ray_nodes.py
"""

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest

from tests.support.batches import counts, numbered_pdf, picture, untimed
from tests.support.commands import eventually, ocrserve
from tools.weights import OCRSERVE

HEAD, WORKER = "192.0.2.1", "192.0.2.2"
RAY = Path(sys.executable).with_name("ray")
# Notes on which node, and beside how many others, each part is read.
WATCHER = """
import os, threading
from ocrserve.batch.runners.ray_worker import Worker

call, reading = Worker.__call__, set()

def noting(worker, row):
    reading.add(threading.get_ident())
    with open(os.environ["PARTS_LOG"], "a") as log:
        print(os.environ["NODE"], worker._loaded.scheduler.engine.threads, len(reading), file=log)
    try:
        return call(worker, row)
    finally:
        reading.remove(threading.get_ident())

Worker.__call__ = noting
"""


def ip(*words):
    return subprocess.run(["ip", *words], check=True, capture_output=True, text=True).stdout


def end_all_in(namespace):
    """Only what this test has started is in it."""
    for number in ip("netns", "pids", namespace).split():
        with suppress(psutil.NoSuchProcess):
            psutil.Process(int(number)).kill()


@pytest.fixture(scope="module")
def namespaces():
    names = {HEAD: f"ocrserve-head-{os.getpid()}", WORKER: f"ocrserve-worker-{os.getpid()}"}
    with ExitStack() as stack:
        for name in names.values():
            ip("netns", "add", name)
            stack.callback(ip, "netns", "delete", name)
            stack.callback(end_all_in, name)
        ip("-n", names[HEAD], "link", "add", "wire", "type", "veth", "peer", "name", "wire", "netns", names[WORKER])
        for address, name in names.items():
            ip("-n", name, "address", "add", f"{address}/30", "dev", "wire")
            for link in ("lo", "wire"):
                ip("-n", name, "link", "set", link, "up")
            assert [route.split()[0] for route in ip("-n", name, "route").splitlines()] == ["192.0.2.0/30"]
        yield names


@pytest.fixture(scope="module")
def cluster(namespaces):
    """Yield the command for the head node, and the log of parts. Only the other node has a GPU, in name."""
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder, ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            patch.delenv(name)
        Path(folder, "sitecustomize.py").write_text(
            f"import sys\nif 'default_worker' in ' '.join(sys.orig_argv):\n    exec({WATCHER!r})\n"
        )
        for name, value in {"RAY_TMPDIR": folder, "HOME": folder, "RAY_AUTH_TOKEN": "sesame"}.items():
            patch.setenv(name, value)
        roles = {
            HEAD: ["--head", "--num-cpus=1", "--include-dashboard=false", "--disable-usage-stats"],
            WORKER: [f"--address={HEAD}:6379", "--num-cpus=5", "--num-gpus=1"],
        }
        for address, role in roles.items():
            stack.callback(end_all_in, namespaces[address])
            log = Path(folder, f"{address}.log")
            variables = {"NODE": address, "PARTS_LOG": f"{folder}/parts", "PYTHONPATH": folder, "PYTHONUNBUFFERED": "1"}
            options = ["--block", f"--node-ip-address={address}", "--object-store-memory=200000000", *role]
            command = ["ip", "netns", "exec", namespaces[address], RAY, "start", *options]
            with log.open("w") as file:
                node = subprocess.Popen(command, stdout=file, stderr=file, env=os.environ | variables)
            stack.callback(node.wait)
            stack.callback(node.kill)
            eventually(lambda: "block forever" in log.read_text() or node.poll() is not None)  # noqa: B023
            assert node.poll() is None, log.read_text()
        yield ["ip", "netns", "exec", namespaces[HEAD], *OCRSERVE], Path(folder, "parts")


@pytest.mark.parametrize(
    ("options", "workers", "several_at_once"),
    [
        (["--device=cpu", f"--ray={HEAD}:6379"], {(HEAD, "1"), (WORKER, "1")}, False),
        # Without a card, `gpu` warns and reads on the CPU.
        (["--device=gpu", "--ray=auto"], {(WORKER, "5")}, True),
    ],
    ids=["cpu", "gpu"],
)
def test_two_nodes_write_what_a_local_run_does(cluster, tiny, scans, tmp_path, options, workers, several_at_once):
    program, log = cluster
    log.write_text("")
    (scans / "long.pdf").write_bytes(numbered_pdf(200))
    for number in range(100):
        (scans / f"{number}.png").write_bytes(picture(f"Total {number}.50"))
    command = ["read", scans, "--format=txt,json", "--repository", tiny, "--out"]
    assert counts(ocrserve(*command, tmp_path / "ray", *options, program=program).stderr) == (101, 0, 0)
    ocrserve(*command, tmp_path / "local")
    assert untimed(tmp_path / "ray") == untimed(tmp_path / "local")
    parts = [line.split() for line in log.read_text().splitlines()]
    assert {(node, cores) for node, cores, _ in parts} == workers
    assert any(int(at_once) > 1 for *_, at_once in parts) == several_at_once
