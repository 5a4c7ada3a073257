"""The facts of a Mac. Files in its folder say what goes wrong, and `calls` notes what Core ML was asked."""

import os
import platform
from pathlib import Path

ROOT = Path(__file__).parents[2]


def folder():
    return Path(os.environ["PRETEND_MAC"])


def setting(name, default=None):
    return (folder() / name).read_text() if (folder() / name).exists() else default


def calls(kind):
    return [line.split()[1:] for line in setting("calls", "").splitlines() if line.startswith(kind)]


def be_a_mac(patch):
    from ocrserve.engines.coreml import mac

    patch(platform, "mac_ver", lambda: (setting("version", "15.4"), ("", "", ""), setting("machine", "arm64")))
    patch(mac, "_sysctl", lambda *_: [setting("build", "24E248"), "Mac16,5", "Apple M4 Max"])


def environment(state):
    return {"PRETEND_MAC": str(state), "PYTHONPATH": f"{ROOT / 'tests/support/mac'}{os.pathsep}{ROOT}"}
