"""What a container imposes: nothing to write to but the temporary folder, no home, and a health check."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
import trustme
from packaging.requirements import Requirement

from ocrserve.engines.cuda.starting import FOR_CUDA_12, FOR_OLD_CARDS
from ocrserve_client import Client as OcrClient
from tests.support.commands import Server, ocrserve
from tests.support.pictures import SAMPLE, SAMPLE_LINES
from tests.support.tiny import TEXT
from tools.weights import OCRSERVE

HEALTH_CHECK = Path(__file__).parents[2] / "docker" / "healthcheck.py"
# Root ignores permissions, unless it gives this capability up.
OBEYING = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.geteuid() == 0 else []
CONFINED = [*OBEYING, *OCRSERVE]
UNKNOWN_USER = "import pwd; pwd.getpwuid = {}.__getitem__; from ocrserve.cli import main; main()"


@pytest.fixture
def lock(tmp_path, monkeypatch):
    """Makes all in `tmp_path` read-only, which is also the home and the working folder."""
    for name in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"):
        monkeypatch.delenv(name)
    # The stored mode and the calibration are looked for too.
    monkeypatch.delenv("OCRSERVE_DEVICE")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)

    def make_read_only():
        subprocess.run(["chmod", "-R", "a-w", tmp_path], check=True)
        assert subprocess.run([*OBEYING, "touch", tmp_path / "proof"], capture_output=True).returncode

    yield make_read_only
    subprocess.run(["chmod", "-R", "u+w", tmp_path], check=True)


def health(server, **variables):
    variables |= {"OCRSERVE_HOST": "0.0.0.0", "OCRSERVE_APP_PORT": server.app.rpartition(":")[2]}
    return subprocess.run([sys.executable, HEALTH_CHECK], env=os.environ | variables, capture_output=True, text=True)


def test_it_serves_a_read_only_repository_from_a_read_only_home(tiny, tmp_path, lock, frontend):
    repository = shutil.copytree(tiny, tmp_path / "models")
    lock()
    with Server(repository, frontend=frontend, key="s3cret", program=CONFINED) as server:
        with OcrClient(server.url, api_key="s3cret") as client:
            assert client.read(SAMPLE).text.splitlines() == [TEXT] * len(SAMPLE_LINES)
        job = httpx.post(
            f"{server.app}/jobs",
            files={"file": SAMPLE.read_bytes()},
            headers={"Authorization": "Bearer s3cret"},
            timeout=60,
        )
        assert (job.status_code, "give another --jobs" in job.text) == (503, True)
        assert health(server).returncode == 0
        assert "Set OCRSERVE_CACHE" in server.log
    assert "No answer" in (stopped := health(server)).stderr
    assert stopped.returncode == 1


def test_it_reads_for_a_user_without_any_home(tiny, tmp_path, lock, monkeypatch):
    repository = shutil.copytree(tiny, tmp_path / "models")
    lock()
    monkeypatch.delenv("HOME")
    done = ocrserve("read", SAMPLE, "--repository", repository, program=[*OBEYING, sys.executable, "-c", UNKNOWN_USER])
    assert done.stdout.splitlines() == [TEXT] * len(SAMPLE_LINES)
    assert "Set OCRSERVE_CACHE" in done.stderr


def test_a_default_repository_that_cannot_be_written_names_the_option(lock):
    lock()
    assert "give --repository DIR" in ocrserve("read", SAMPLE, program=CONFINED, status=2).stderr


def test_nothing_is_downloaded_for_a_read_only_repository(tmp_path, lock, hub):
    ocrserve("init", "models")
    lock()
    assert "its folder is read-only" in ocrserve("pull", "--repository=models", program=CONFINED, status=1).stderr
    assert hub.requested == []


def test_the_health_check_follows_tls(tiny, tmp_path):
    authority = trustme.CA()
    ca, both = tmp_path / "ca.pem", tmp_path / "certificate-and-key.pem"
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("ocr.example").private_key_and_cert_chain_pem.write_to_path(both)
    with Server(tiny, "--tls-cert", both, "--tls-key", both, "--tls-client-ca", ca) as server:
        assert health(server, OCRSERVE_TLS_CERT=str(both)).returncode == 1
        assert health(server, OCRSERVE_TLS_CERT=str(both), OCRSERVE_CLIENT_CERT=str(both)).returncode == 0


@pytest.mark.parametrize(("cuda", "fits"), [(12, True), (13, False)])
def test_the_image_for_cuda_12_has_the_releases_that_the_remedies_name(cuda, fits):
    lines = HEALTH_CHECK.with_name(f"cuda-{cuda}.txt").read_text().splitlines()
    pinned = dict(line.split("==") for line in lines if not line.startswith("#"))
    for remedy in map(Requirement, (FOR_CUDA_12, FOR_OLD_CARDS)):
        assert (remedy.name in pinned and pinned[remedy.name] in remedy.specifier) == fits
