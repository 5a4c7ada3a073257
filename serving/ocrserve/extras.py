"""The commands that add an extra to this installation, from any folder and without an active environment."""

import json
import shlex
import sys
from importlib.metadata import Distribution, PackageNotFoundError, distribution
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

PROJECT = "ocrserve"


def install_command(extra: str, *pins: str) -> str:
    """The project is named too, so that pip keeps all of its requirements in step: `triton` holds NumPy back."""
    return _pip("install", *_project_with(extra), *pins)


def uninstall_command(*packages: str) -> str:
    return _pip("uninstall", *([] if _uses_uv() else ["-y"]), *packages)


def source_folder() -> Path | None:
    """Return the folder that this installation came from, or runs in."""
    try:
        return _local_path(_origin(distribution(PROJECT)))
    except PackageNotFoundError:
        return Path(__file__).parents[2]


def _origin(installed: Distribution) -> Any:
    return json.loads(installed.read_text("direct_url.json") or "{}")


def _local_path(origin: Any) -> Path | None:
    url = urlsplit(origin.get("url", ""))
    return Path(url2pathname(url.path)) if url.scheme == "file" else None


def _project_with(extra: str) -> list[str]:
    """ocrserve is not on PyPI, so it is asked for where it came from, which the installer recorded (PEP 610)."""
    try:
        installed = distribution(PROJECT)
    except PackageNotFoundError:
        return [f"{source_folder()}[{extra}]"]
    path = _local_path(origin := _origin(installed))
    if not origin or (path and not path.exists()):
        # The installed copy satisfies this.
        return [f"{PROJECT}[{extra}]=={installed.version}"]
    if vcs := origin.get("vcs_info"):
        # The pip that comes with Python 3.11 and 3.12 refuses a URL without a host here.
        remote = origin["url"].replace("file:///", "file://localhost/")
        return [f"{PROJECT}[{extra}] @ {vcs['vcs']}+{remote}@{vcs['commit_id']}"]
    if path:
        return [*(["-e"] if origin.get("dir_info", {}).get("editable") else []), f"{path}[{extra}]"]
    return [f"{PROJECT}[{extra}] @ {origin['url']}"]


def _pip(action: str, *arguments: str) -> str:
    if _uses_uv():
        return shlex.join(["uv", "pip", action, "--python", sys.executable, *arguments])
    pip = [sys.executable, "-m", "pip"] if find_spec("pip") else ["pip", "--python", sys.executable]
    return shlex.join([*pip, action, *arguments])


def _uses_uv() -> bool:
    try:
        return (distribution(PROJECT).read_text("INSTALLER") or "").strip() == "uv"
    except PackageNotFoundError:
        return False
