"""The four calls of coremltools that need a Mac. Each keeps its real signature, and the interpreter computes."""

import logging
import os
import shutil
import signal
import time
from types import SimpleNamespace
from unittest.mock import create_autospec

from tests.support.pretend_mac import folder, setting


def note(*words):
    with (folder() / "calls").open("a") as file:
        print(*words, file=file)


def compile_model(model, destination_path):
    assert model.endswith(".mlpackage") and destination_path.endswith(".mlmodelc")
    note("compile", model.rpartition("/")[2])
    shutil.copytree(model, destination_path)
    time.sleep(float(setting("compile_seconds", 0)))


def compiled_model(path, compute_units, function_name=None, optimization_hints=None):
    from tests.support.mil import Function

    assert isinstance(path, str) and path.endswith(".mlmodelc")
    # Infrequent reshaping would optimise again at each change of a page's shape.
    assert not optimization_hints
    if setting("load_error"):
        raise RuntimeError(setting("load_error"))
    note("load", function_name, compute_units.name)
    function = Function(path, function_name)

    def predict(data):
        (pixels,) = data.values()
        assert pixels.flags.writeable and function.takes(pixels.shape)
        if setting("crash"):
            os.kill(os.getpid(), signal.SIGSEGV)
        time.sleep(float(setting("predict_seconds", 0)))
        return {
            name: output * float(setting("gain", 1)) if name == "map" else output
            for name, output in function(data).items()
        }

    return SimpleNamespace(predict=predict)


def device(kind):
    from coremltools.models import compute_device

    return object.__new__(getattr(compute_device, f"ML{kind}ComputeDevice"))


def compute_plan(path, compute_units):
    """As on a Mac, constants and the functions that are not the default get no device."""
    from tests.support.mil import specification_of

    specification, functions = specification_of(path), {}
    for name, function in specification.mlProgram.functions.items():
        (block,) = function.block_specializations.values()
        default = name == (specification.description.defaultFunctionName or "main")
        operations = [
            SimpleNamespace(operator_name=f"ios18.{op.type}", placed=default and op.type != "const")
            for op in block.operations
        ]
        functions[name] = SimpleNamespace(block=SimpleNamespace(operations=operations))

    def usage(operation):
        on_cpu = operation.operator_name == f"ios18.{setting('on_cpu')}"
        kind = "CPU" if on_cpu else {"CPU_AND_NE": "NeuralEngine", "CPU_AND_GPU": "GPU"}[compute_units.name]
        return SimpleNamespace(preferred_compute_device=device(kind)) if operation.placed else None

    structure = SimpleNamespace(program=SimpleNamespace(functions=functions))
    return SimpleNamespace(model_structure=structure, get_compute_device_usage_for_mlprogram_operation=usage)


def install():
    logging.disable(logging.WARNING)
    from coremltools import models

    for owner, name, stand_in in [
        (models.utils, "compile_model", compile_model),
        (models, "CompiledMLModel", compiled_model),
        (
            models.compute_device.MLComputeDevice,
            "get_all_compute_devices",
            lambda: list(map(device, setting("devices", "CPU GPU NeuralEngine").split())),
        ),
        (models.compute_plan.MLComputePlan, "load_from_path", compute_plan),
    ]:
        setattr(owner, name, create_autospec(getattr(owner, name), side_effect=stand_in))
