import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tools import command_reference

UNIT = Path(__file__).parents[2] / "docker" / "ocrserve.service"


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_has_no_complaint_about_the_unit(tmp_path):
    (unit := tmp_path / UNIT.name).write_text(UNIT.read_text().replace("/opt/ocrserve/bin/ocrserve", sys.executable))
    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    # An unknown key is only a warning.
    assert (done.returncode, UNIT.name in done.stderr) == (0, False), done.stderr


def test_the_units_variables_are_options():
    names = set(re.findall(r"OCRSERVE_(\w+)", UNIT.read_text())) - {"API_KEY"}
    assert names
    assert all(f"--{name.lower().replace('_', '-')}" in command_reference.PAGE.read_text() for name in names)
