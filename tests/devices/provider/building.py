"""onnxruntime-gpu's real wheel, and one library of stand-ins under each name that it loads."""

import os
import re
import subprocess
import sys
from pathlib import Path

from ocrserve.atomic import staged
from tools.weights import CACHE

SOURCE = Path(__file__).with_name("stand_ins.c")
PROVIDER = "onnxruntime/capi/libonnxruntime_providers_cuda.so"
CUDNN = "libcudnn.so.9"
LOADED_BY_NAME = ["libcuda.so.1", "libnvidia-ml.so.1", CUDNN]
# Called by ocrserve, with nothing to answer.
DRIVER_CALLS = ["cuInit", "cuCtxSetCurrent", "cuDevicePrimaryCtxSetFlags_v2"]


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def runtime(release):
    if not (folder := CACHE / f"onnxruntime-gpu-{release}").exists():
        with staged(folder) as draft:
            output(
                sys.executable, "-m", "pip", "install", "--no-deps", "--target", draft, f"onnxruntime-gpu=={release}"
            )
    return folder


def environment(release, folder):
    """Build the stand-ins in `folder`, and return the variables of a process that uses them."""
    provider = runtime(release) / PROVIDER
    needed = re.findall(r"\[(libcu.+)\]", output("readelf", "-d", provider))
    linked = dict(re.findall(r" (_*cu\w+)@?(\S*)", output("nm", "-D", "-u", provider)))
    # Later releases look cuDNN's functions up as they need them.
    looked_up = re.findall(r"^cudnn[A-Z]\w+$", output("strings", provider), re.MULTILINE)
    stubs = (
        f"__attribute__((weak)) int {name}(void) {{ return 0; }}\n" for name in {*linked, *looked_up, *DRIVER_CALLS}
    )
    (folder / "stubs.c").write_text("".join(stubs))
    versions = {version: [name for name in linked if linked[name] == version] for version in linked.values() if version}
    (folder / "versions").write_text("".join(f"{of} {{ {'; '.join(names)}; }};" for of, names in versions.items()))
    (cuda,) = (name.rpartition(".")[2] for name in needed if "cudart" in name)
    options = ["-shared", "-fPIC", "-O1", f"-DCUDA={cuda}", f"-Wl,--version-script={folder / 'versions'}"]
    output("cc", *options, SOURCE, folder / "stubs.c", "-o", folder / "stand_ins.so")
    for name in {*needed, *LOADED_BY_NAME}:
        (folder / name).symlink_to("stand_ins.so")
    return os.environ | {"LD_LIBRARY_PATH": str(folder), "PYTHONPATH": str(runtime(release))}
