"""Building a version's Core ML packages ahead of its first start on a Mac."""

import logging
from importlib.util import find_spec
from pathlib import Path

from ocrserve.errors import OcrServeError
from ocrserve.schema.manifest import DetManifest, NetworkManifest

logger = logging.getLogger(__name__)


def convert_for_coreml(folder: Path, manifest: NetworkManifest) -> None:
    """Where coremltools is installed. A version that cannot be converted still serves every other device."""
    if find_spec("coremltools") is None:
        return
    from ocrserve.engines.coreml.packages import packages_for
    from ocrserve.graphs.graph import parse_graph
    from ocrserve.networks.editing import edited_detector, stock_recogniser

    weights = folder / manifest.weights.file
    try:
        graph = parse_graph(weights.read_bytes())
        if isinstance(manifest, DetManifest):
            packages_for(edited_detector(graph, manifest.mean, manifest.std), "detector", folder)
        else:
            packages_for(stock_recogniser(graph), "recogniser", folder)
    except OcrServeError as error:
        logger.warning("%s will not run on Core ML: %s", weights, error)
