"""Follow a watcher's memory over many small, blank files. The networks are tiny, so that its own share shows."""

import argparse
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
from PIL import Image

from tests.support.tiny import write_pair
from tools.weights import OCRSERVE

STEP = 1000


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.watching", description=__doc__)
    parser.add_argument("--files", type=int, default=10_000, help=f"a multiple of {STEP}")
    parser.add_argument("--move", action="store_true", help="move finished files away")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        drop, out, models = (Path(scratch, name) for name in ("drop", "out", "models"))
        drop.mkdir()
        weights, blank = write_pair(Path(scratch)), Path(scratch, "blank.png")
        Image.new("L", (32, 32), "white").save(blank)
        subprocess.run([*OCRSERVE, "init", models, "--det", weights.det, "--rec", weights.rec], check=True)
        options = ["--watch", "--settle-seconds=0.5", "--log-level=warning", f"--repository={models}"]
        options += [f"--move-done={scratch}/done"] if arguments.move else []
        with subprocess.Popen([*OCRSERVE, "read", drop, "--out", out, *options]) as watcher:
            try:
                for sent in range(STEP, arguments.files + 1, STEP):
                    for number in range(sent - STEP, sent):
                        shutil.copyfile(blank, drop / f"{number}.png")
                    while sum(1 for _ in out.glob("*.txt")) < sent:
                        assert watcher.poll() is None, "The watcher has ended."
                        time.sleep(1)
                    print(f"after {sent:6} files {memory_mib(watcher.pid):6.0f} MiB", flush=True)
            finally:
                watcher.terminate()


def memory_mib(process: int) -> float:
    """Resident, with its decoders'."""
    root = psutil.Process(process)
    return float(sum(member.memory_info().rss for member in (root, *root.children(recursive=True))) / 2**20)


if __name__ == "__main__":
    main()
