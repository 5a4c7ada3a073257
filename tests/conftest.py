import gc
import os
import shutil
from pathlib import Path

import pytest
import trustme
from hypothesis import settings

from ocrserve.engines import telemetry
from ocrserve.engines.starting import start_engine
from ocrserve.repository.loading.loader import Loader
from tests.support.commands import Server, ocrserve
from tests.support.hub import StandInHub, official_files
from tests.support.in_process import reusing_networks
from tests.support.tiny import write_pair
from tests.support.workers import Dealer
from tools import weights as test_weights

CORPUS = Path(__file__).parents[2] / "shared" / "corpus"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
telemetry.switch_off()


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart():
    """Before the workers start, so that they do not all download."""
    test_weights.fetch_all()


def pytest_collection_finish():
    """All that is imported by now stays, so no collection needs to search it."""
    gc.freeze()


def pytest_xdist_make_scheduler(config, log):
    return Dealer(config, log)


@pytest.fixture(scope="session")
def weights():
    return test_weights.official()


@pytest.fixture(scope="session")
def other_export():
    return test_weights.other_export()


@pytest.fixture(scope="session", autouse=True)
def _own_folders(tmp_path_factory, worker_id):
    """Keep the tests out of the developer's settings and data."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("OCRSERVE_", "HF_"))]:
            patch.delenv(name)
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        # The workers' folders lie in the run's, and sharing a cache spares them compiling twice.
        own = tmp_path_factory.getbasetemp()
        patch.setenv("XDG_CACHE_HOME", str((own if worker_id == "master" else own.parent) / "cache"))
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
        # The same results on a host with an accelerator, and no conversions but where they are the subject.
        patch.setenv("OCRSERVE_DEVICE", "cpu")
        patch.setenv("OCRSERVE_COREML", "0")
        patch.setenv("NO_PROXY", "127.0.0.1")
        # Every HTTP client parses all the authorities that it trusts, which takes longer than most requests.
        trustme.CA().cert_pem.write_to_path(own / "authority.pem")
        patch.setenv("SSL_CERT_FILE", str(own / "authority.pem"))
        # Each new process would compile its imports again.
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        yield


@pytest.fixture(scope="session")
def corpus():
    if not CORPUS.is_dir():
        pytest.skip("the evaluation corpus is not in ../shared/corpus")
    return CORPUS


@pytest.fixture(scope="session")
def pristine(weights, tmp_path_factory):
    """A repository that no test changes."""
    root = tmp_path_factory.mktemp("pristine") / "models"
    ocrserve("init", root, "--det", weights.det, "--rec", weights.rec)
    return root


@pytest.fixture
def repository(pristine, tmp_path):
    return shutil.copytree(pristine, tmp_path / "models")


@pytest.fixture(scope="session")
def cpu():
    return start_engine("cpu")


@pytest.fixture(scope="session")
def reference():
    return start_engine("reference")


@pytest.fixture(scope="session")
def models(pristine, cpu):
    with reusing_networks():
        return Loader(pristine, cpu, None).snapshot()


@pytest.fixture
def loaded_once():
    """For tests whose subject is not loading."""
    with reusing_networks():
        yield


@pytest.fixture(scope="session")
def lite_server(pristine):
    with Server(pristine) as running:
        yield running
        assert "Harbour" not in running.log, "The sample's text was logged."


@pytest.fixture(scope="session")
def triton_server(pristine):
    with Server(pristine, frontend="triton") as running:
        yield running
        assert "Harbour" not in running.log, "The sample's text was logged."


@pytest.fixture(scope="module", params=["lite", "triton"])
def frontend(request):
    return request.param


@pytest.fixture
def server(request, frontend):
    return request.getfixturevalue(f"{frontend}_server")


@pytest.fixture(scope="session")
def slim(pristine, tmp_path_factory):
    """A repository that no test changes, with two buckets, so that it loads quickly."""
    return _with_two_buckets(shutil.copytree(pristine, tmp_path_factory.mktemp("slim") / "models"))


@pytest.fixture(scope="session")
def tiny_weights(tmp_path_factory):
    return write_pair(tmp_path_factory.mktemp("tiny-weights"))


@pytest.fixture(scope="session")
def tiny(tiny_weights, tmp_path_factory):
    """Like `slim` without ser. Its generated networks load at once, and read any line as `tests.support.tiny.TEXT`."""
    root = tmp_path_factory.mktemp("tiny") / "models"
    ocrserve("init", root, "--det", tiny_weights.det, "--rec", tiny_weights.rec)
    shutil.rmtree(root / "ser")
    return _with_two_buckets(root)


def _with_two_buckets(root):
    for bucket in root.glob("rec_*"):
        if bucket.name not in ("rec_160", "rec_320"):
            shutil.rmtree(bucket)
    return root


@pytest.fixture(scope="session")
def hub_files(weights):
    return official_files(weights)


@pytest.fixture
def hub(hub_files, monkeypatch):
    with StandInHub(hub_files) as stand_in:
        monkeypatch.setenv("HF_ENDPOINT", stand_in.url)
        yield stand_in
