"""onnxruntime's real CUDA provider, over stand-ins for NVIDIA's libraries. It proves no arithmetic and no speed.

It downloads 500 MB and needs x86-64 Linux, a C compiler and binutils, so it runs only when it is named:

    pytest tests/devices/provider/check_provider.py
"""

import json
import shutil
import subprocess
import sys

import pytest

from tests.devices.provider import building
from tests.support.commands import ocrserve
from tests.support.manual import ROOT

SCENARIOS = [
    "every_node_is_on_the_card_and_a_batch_is_one_launch",
    "a_node_for_the_cpu_is_refused",
    "memory_is_the_same_for_any_number_of_callers_and_goes_with_its_network",
    "every_caller_gets_its_own_rows_while_sessions_open_and_close",
    "a_full_card_costs_the_idle_sessions_before_it_costs_a_request",
    "without_graphs_each_kernel_is_launched_and_a_fault_fails_one_call",
    "a_card_without_code_gets_the_release_with_ptx",
]


@pytest.fixture(scope="module", params=["1.26.0", "1.32.0"], ids=["CUDA 12", "CUDA 13"])
def environment(request, tmp_path_factory):
    return building.environment(request.param, tmp_path_factory.mktemp("stand-ins"))


def play(scenario, environment):
    command = [sys.executable, "-m", "tests.devices.provider.scenarios", scenario]
    done = subprocess.run(command, env=environment, cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_scenario(scenario, environment):
    play(scenario, environment)


def test_without_cudnn_it_does_not_start(environment, tmp_path):
    folder = shutil.copytree(environment["LD_LIBRARY_PATH"], tmp_path / "libraries", symlinks=True)
    (folder / building.CUDNN).unlink()
    play("without_cudnn_it_does_not_start", environment | {"LD_LIBRARY_PATH": str(folder)})


def test_the_self_test_notices_that_the_kernels_do_nothing(environment, slim):
    done = ocrserve("device", "status", "--json", "--device=auto", "--repository", slim, env=environment)
    status = json.loads(done.stdout)
    assert (status["device"], "self-test failed" in status["fallback_reason"]) == ("cpu", True)
