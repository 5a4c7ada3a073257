"""How stored/ was made. Commit b1c88b5 wrote all of it, so it is never edited to suit a change.

On Linux without an accelerator, copy this folder into an installed checkout of that commit, and run there:

    python -m tests.release.record
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from ocrserve.repository.identity import Identities
from tests.release.batches import BATCHES, SCANS, calibration_setting
from tests.release.surface import FORM, PARTS, STORED, listing, surface
from tests.support.commands import Server, ocrserve
from tests.support.pictures import encoded, page, pdf
from tools.weights import repository

KILLED_AT_AN_OUTPUT = """
import itertools, os, signal, sys
from ocrserve.cli import main
suffix, last, count = sys.argv.pop(1), int(sys.argv.pop(1)), itertools.count(1)
def kill(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith(suffix) and next(count) == last:
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(kill)
main()
"""


def draw_inputs():
    (STORED / "scans/more").mkdir(parents=True)
    for name, texts in SCANS.items():
        pages = [page(text, size=(320, 100)).convert("L") for text in texts]
        (STORED / "scans" / name).write_bytes(pdf(*pages) if name.endswith(".pdf") else encoded(pages[0]))
    page("Name:   Ada Byron", "Date:   3 May 2021", size=(400, 160)).convert("L").save(FORM)


def record_settings(root, folder):
    ocrserve("device", "set", "cpu")
    ocrserve("device", "calibrate", FORM, "--repository", root)
    shutil.copytree(folder, STORED / "config")
    status = ocrserve("device", "status", "--json", "--repository", root).stdout
    (STORED / "device-status.json").write_text(status)
    models = [versions := Identities(root).versions("sys"), Identities(root).contents(versions, "cpu")]
    (STORED / "calibrated-models.json").write_text(json.dumps(models) + "\n")
    setting = calibration_setting(json.loads(status)["engine"]["threads"], models)
    assert setting in (folder / "ocrserve/calibration.yaml").read_text()


def record_batches(root):
    for name, (options, suffix, number) in BATCHES.items():
        program, out = [sys.executable, "-c", KILLED_AT_AN_OUTPUT, suffix, str(number)], f"--out=batches/{name}"
        ocrserve("read", "scans", out, "--repository", root, *options, program=program, cwd=STORED, status=-9)


def record_surface(root):
    (STORED / "surface").mkdir()
    with Server(root, "--device=cpu") as server:
        for part in PARTS:
            lines = surface(part, server)
            # A key's line with its type says that it is there.
            lines -= {line.rpartition(": ")[0] for line in lines}
            listing(part).write_text("".join(f"{line}\n" for line in sorted(lines)))


if __name__ == "__main__":
    shutil.rmtree(STORED, ignore_errors=True)
    draw_inputs()
    with repository() as models, tempfile.TemporaryDirectory() as config:
        os.environ["XDG_CONFIG_HOME"] = config
        shutil.copytree(models, STORED / "models", ignore=shutil.ignore_patterns("*.onnx"))
        # First, as the tests' server has no stored mode or calibration.
        record_surface(models)
        record_settings(models, Path(config))
        record_batches(models)
