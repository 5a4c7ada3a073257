"""The `coreml` engine: it picks a route for each shape, and has the worker process run it."""

import threading
import weakref
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ocrserve.engines.base import Engine, Facts, require_finite
from ocrserve.engines.coreml import routes
from ocrserve.engines.coreml.compiling import compiled
from ocrserve.engines.coreml.mac import Mac
from ocrserve.engines.coreml.packages import Packages, packages_for
from ocrserve.engines.coreml.process import WorkerProcess
from ocrserve.errors import AdapterUnavailableError, DeviceError, InferenceError
from ocrserve.graphs.recogniser_head import GROUP
from ocrserve.ocr.network import Pixels, Shape


class CoreMlEngine(Engine):
    device = "coreml"

    def __init__(self, mac: Mac, threads: int, *, strict: bool = False) -> None:
        """`strict` puts everything on the GPU."""
        self.mac, self.threads, self.strict = mac, threads, strict
        self.worker = WorkerProcess()
        self._lock = threading.Lock()
        self._networks: weakref.WeakSet[CoreMlNetwork] = weakref.WeakSet()
        self._in_worker: set[str] = set()
        try:
            present = self.worker.call("devices")
        except InferenceError as error:
            self.close()
            raise DeviceError(error) from None
        if missing := {"GPU", *([] if strict else ["NeuralEngine"])} - set(present):
            self.close()
            raise AdapterUnavailableError(f"Core ML finds no {' or '.join(sorted(missing))}, as in a virtual machine.")

    @property
    def facts(self) -> Facts:
        return Facts(
            f"Core ML through coremltools {version('coremltools')}",
            "f16",
            self.mac.processor,
            self.mac.validated,
            {
                "profile": "strict" if self.strict else "interactive",
                "os_version": self.mac.version,
                "worker_losses": self.worker.losses,
                "models": sorted((network.facts for network in self._loaded()), key=lambda facts: facts["stage"]),
            },
        )

    def load(self, model: bytes, shapes: Sequence[Shape], home: Path | None = None) -> "CoreMlNetwork":
        """The buckets are the package's, whatever `shapes` holds."""
        stage = "recogniser" if shapes else "detector"
        network = CoreMlNetwork(self, stage, packages_for(model, stage, home))
        with self._lock:
            self._networks.add(network)
        return network

    def predict(self, path: str, route: routes.Route, image: Pixels) -> dict[str, NDArray[Any]]:
        # The worker lets go of the versions that have been retired since.
        wanted = {path for network in self._loaded() for path in network.paths.values()}
        retired, self._in_worker = self._in_worker - wanted, wanted
        if retired:
            self.worker.call("keep_only", wanted)
        return dict(self.worker.call("predict", path, route, image))

    def close(self) -> None:
        self.worker.close()

    def _loaded(self) -> list["CoreMlNetwork"]:
        with self._lock:
            return list(self._networks)


class CoreMlNetwork:
    def __init__(self, engine: CoreMlEngine, stage: str, packages: Packages) -> None:
        self._engine, self.stage, self.packages = engine, stage, packages
        self.shapes = [(routes.LINE_HEIGHT, width) for width in routes.BUCKETS] if stage == "recogniser" else []
        self._route = partial(routes.line_route if self.shapes else routes.page_route, strict=engine.strict)
        self._calls: Counter[routes.Route] = Counter()
        self.paths: dict[str, str] = {}
        self._hits: dict[str, bool] = {}
        for name, digest in packages.hashes.items():
            path, self._hits[name] = compiled(digest, engine.mac, partial(self._compile, name))
            self.paths[name] = str(path)

    @property
    def all_routes(self) -> list[routes.Route]:
        return list(map(self._route, self.shapes or [routes.PAGE_SHAPES[0], routes.SIDE_RANGE]))

    @property
    def facts(self) -> dict[str, Any]:
        """The units are those asked for. Only `ocrserve qualify` finds where Core ML then puts each operation."""
        return {
            "stage": self.stage,
            "source_sha256": self.packages.source,
            "package_sha256": self.packages.hashes,
            "package_bytes": self.packages.size,
            "converter": routes.CONVERTER_VERSION,
            "compile_cache": {name: "hit" if hit else "miss" for name, hit in self._hits.items()},
            "routes": [route._asdict() | {"calls": self._calls[route]} for route in self.all_routes],
        }

    def run(self, batch: Pixels, *, alone: bool = False) -> Sequence[NDArray[Any]]:
        return [np.concatenate(output) for output in zip(*map(self._run_one, batch), strict=True)]

    def warm_ups(self) -> Sequence[Callable[[], object]]:
        """Functions load on first use: all 20 would take most of a minute."""
        return []

    def placement(self, route: routes.Route) -> dict[str, Counter[str]]:
        # A process of its own, as building a plan can abort it.
        with closing(WorkerProcess()) as auditor:
            return dict(auditor.call("placement", str(self.packages.folder / route.package), route))

    def _run_one(self, image: Pixels) -> Sequence[NDArray[Any]]:
        route = self._route((image.shape[0], image.shape[1]))
        outputs = self._engine.predict(self.paths[route.package], route, image)
        self._calls[route] += 1
        require_finite(outputs.values())
        if not self.shapes:
            return [outputs[name] for name in routes.PAGE_OUTPUTS]
        peaks, members, spaces = (outputs[name] for name in routes.LINE_OUTPUTS)
        group = peaks.argmax(axis=2, keepdims=True)
        classes = group * GROUP + np.take_along_axis(members, group, 2)
        return classes[..., 0].astype(np.int32), peaks.max(axis=2), spaces

    def _compile(self, name: str, target: Path) -> None:
        self._engine.worker.call("compile", str(self.packages.folder / name), str(target))
