"""A new stage, task or format is one module and one name, as docs/architecture.md shows."""

import json
import os
import re
import shutil
from pathlib import Path

import httpx

import ocrserve as package
from tests.support.commands import Server, ocrserve
from tests.support.pictures import SAMPLE
from tools.weights import OCRSERVE

PAGE = Path(__file__).parents[2] / "docs" / "architecture.md"


def test_the_examples_reach_the_command_line_and_the_server(tiny, tmp_path, monkeypatch):
    source = shutil.copytree(Path(package.__file__).parent, tmp_path / "ocrserve")
    for name, code in re.findall(r"```python\n# (\S+\.py)\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL):
        (source / name).write_text(code)
    for folder, names, name in (("tasks", "TASK_NAMES", "short"), ("outputs", "FORMAT_NAMES", "count")):
        listing = source / folder / "__init__.py"
        listing.write_text(listing.read_text().replace(f"{names} = (", f"{names} = ({name!r}, "))
    monkeypatch.setenv("PYTHONPATH", os.fspath(tmp_path))
    root = shutil.copytree(tiny, tmp_path / "models")
    (root / "short" / "1").mkdir(parents=True)
    (root / "short" / "config.yaml").write_text("task: short")
    (root / "short" / "1" / "model.yaml").write_text("{sys: {model: sys}, lines: 2}")

    options = "--task=short", "--format=count,json", "--repository", root, "--out", (out := tmp_path / "out")
    ocrserve("read", SAMPLE, *options, program=OCRSERVE)
    assert (out / "sample.png.count.txt").read_text() == "2\n"
    assert "shorten" in json.loads((out / "sample.png.json").read_bytes())["time_profile"]
    with Server(root) as server:
        assert (
            httpx.post(f"{server.app}/read?task=short&format=count", files={"file": SAMPLE.read_bytes()}).text == "2\n"
        )
        assert httpx.get(f"{server.url}/v2/models/short").json()["outputs"][0]["name"] == "document"
