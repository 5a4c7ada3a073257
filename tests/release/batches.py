"""The batches that the release began, and what ties its calibration to a host."""

import hashlib
import json
import platform
from importlib.metadata import distributions
from pathlib import Path

# The options, then the kind and number of the output that the run was about to put in place when it was killed.
BATCHES = {
    "defaults": ([], ".txt", 3),
    "pages-and-dpi": (["--format=txt,json", "--pages=1", "--dpi=150"], ".txt", 3),
    "between-outputs": (["--format=txt,json"], ".json", 3),
}
SCANS = {"a.png": ["Alpha 11"], "b.pdf": ["Bravo 22", "Bravo 23"], "more/c.pdf": ["Charlie 33", "Charlie 34"]}


def calibration_setting(cores, models):
    """The digest that the release would have stored on this host, if it has no accelerator."""
    info = Path("/proc/cpuinfo").read_text().splitlines()
    processor = next((line for line in info if line.startswith(("model name", "CPU part"))), platform.machine())
    runtimes = [next(iter(distributions(name=name)), None) for name in ("openvino", "onnxruntime-gpu", "coremltools")]
    setting = [processor, cores, None, [runtime and runtime.version for runtime in runtimes], models]
    return hashlib.sha256(json.dumps(setting, sort_keys=True).encode()).hexdigest()[:16]
