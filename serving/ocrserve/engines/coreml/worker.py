"""The process that calls Core ML, from one thread. `predict` holds Python's global lock, and can crash."""

import shutil
import tempfile
from collections import Counter, OrderedDict
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ocrserve.engines.coreml import routes
from ocrserve.ocr.detect.tiles import MAX_TILE_PIXELS
from ocrserve.ocr.network import Pixels, Shape


class CoreMl:
    """Each public method is a command."""

    def __init__(self) -> None:
        import coremltools

        self._ct = coremltools
        self._functions: OrderedDict[tuple[str, str | None, str], Any] = OrderedDict()
        # Core ML drops its input later, on a thread of its own, and crashes if that was the last reference.
        self._buffer = np.empty(3 * MAX_TILE_PIXELS, np.float32)
        self._inputs: dict[Shape, NDArray[np.float32]] = {}

    def devices(self) -> list[str]:
        return [_kind(device) for device in self._ct.models.compute_device.MLComputeDevice.get_all_compute_devices()]

    def compile(self, package: str, target: str) -> None:
        self._ct.models.utils.compile_model(package, target)

    def predict(self, path: str, route: routes.Route, image: Pixels) -> dict[str, NDArray[Any]]:
        shape = image.shape[0], image.shape[1]
        if shape not in self._inputs:
            self._inputs[shape] = self._buffer[: image.size].reshape(1, 3, *shape)
        self._inputs[shape][0] = image.transpose(2, 0, 1)
        outputs = self._function(path, route).predict({routes.INPUT: self._inputs[shape]})
        return {name: np.array(output, order="C") for name, output in outputs.items()}

    def keep_only(self, paths: set[str]) -> None:
        self._functions = OrderedDict(item for item in self._functions.items() if item[0][0] in paths)

    def placement(self, package: str, route: routes.Route) -> dict[str, Counter[str]]:
        """Count the operations that each kind of device is preferred for."""
        with tempfile.TemporaryDirectory(prefix="ocrserve-") as scratch:
            copy = shutil.copytree(package, Path(scratch, route.package))
            # A plan gives devices for the default function only.
            if route.function:
                file = copy / routes.SPECIFICATION
                specification = self._ct.proto.Model_pb2.Model.FromString(file.read_bytes())
                specification.description.defaultFunctionName = route.function
                file.write_bytes(specification.SerializeToString())
            self.compile(str(copy), target := f"{scratch}/audited.mlmodelc")
            plan = self._ct.models.compute_plan.MLComputePlan.load_from_path(target, self._ct.ComputeUnit[route.units])
            placed: dict[str, Counter[str]] = {}
            for operation in plan.model_structure.program.functions[route.function or "main"].block.operations:
                if usage := plan.get_compute_device_usage_for_mlprogram_operation(operation):
                    # A name has its opset in front, as in ios18.conv.
                    name = operation.operator_name.rpartition(".")[2]
                    placed.setdefault(_kind(usage.preferred_compute_device), Counter())[name] += 1
            return placed

    def _function(self, path: str, route: routes.Route) -> Any:
        key = path, route.function, route.units
        if key not in self._functions:
            lines = [loaded for loaded in self._functions if loaded[1]]
            if route.function and len(lines) >= routes.MAX_LOADED_FUNCTIONS:
                del self._functions[lines[0]]
            units = self._ct.ComputeUnit[route.units]
            self._functions[key] = self._ct.models.CompiledMLModel(path, units, route.function)
        self._functions.move_to_end(key)
        return self._functions[key]


def _kind(device: object) -> str:
    """CPU, GPU or NeuralEngine."""
    return type(device).__name__.removeprefix("ML").removesuffix("ComputeDevice")


_core_ml = cache(CoreMl)


def perform(command: str, *arguments: Any) -> Any:
    return getattr(_core_ml(), command)(*arguments)
