"""The command that adds an extra follows the way in which ocrserve was installed."""

import json
import platform
import shlex
import subprocess
import sys
from importlib.metadata import PathDistribution

import pytest

from ocrserve import extras
from ocrserve.cli import serve
from ocrserve.engines.coreml import mac
from ocrserve.errors import ConfigError, PackageCorruptError

PIP = [sys.executable, "-m", "pip"]
GIT = {"url": "https://git.example/ocrserve.git", "vcs_info": {"vcs": "git", "commit_id": "abc123"}}


@pytest.fixture
def install_from(tmp_path, monkeypatch):
    def record(origin, installer="pip"):
        (tmp_path / "METADATA").write_text("Name: ocrserve\nVersion: 1.2.3\n")
        (tmp_path / "INSTALLER").write_text(f"{installer}\n")
        if origin:
            (tmp_path / "direct_url.json").write_text(json.dumps(origin))
        monkeypatch.setattr(extras, "distribution", lambda _: PathDistribution(tmp_path))

    return record


@pytest.mark.parametrize(
    ("origin", "asked"),
    [
        (GIT, "ocrserve[ray] @ git+https://git.example/ocrserve.git@abc123"),
        ({"url": "https://files.example/o.whl", "archive_info": {}}, "ocrserve[ray] @ https://files.example/o.whl"),
        ({"url": "file:///deleted/clone", "dir_info": {}}, "ocrserve[ray]==1.2.3"),
        (GIT | {"url": "file:///usr"}, "ocrserve[ray] @ git+file://localhost/usr@abc123"),
        (None, "ocrserve[ray]==1.2.3"),
    ],
)
def test_it_asks_where_the_project_came_from(install_from, origin, asked):
    install_from(origin)
    assert shlex.split(extras.install_command("ray")) == [*PIP, "install", asked]


@pytest.mark.parametrize("editable", [False, True])
def test_a_clone_is_named_by_its_path_and_stays_editable(install_from, tmp_path, editable):
    (clone := tmp_path / "Ann's clone").mkdir()
    install_from({"url": clone.as_uri(), "dir_info": {"editable": editable}})
    assert shlex.split(extras.install_command("ray")) == [*PIP, "install", *["-e"] * editable, f"{clone}[ray]"]


def test_an_environment_of_uv_gets_commands_of_uv(install_from):
    install_from(GIT, "uv")
    assert shlex.split(extras.install_command("ray"))[:5] == ["uv", "pip", "install", "--python", sys.executable]
    assert shlex.split(extras.uninstall_command("a")) == ["uv", "pip", "uninstall", "--python", sys.executable, "a"]


def test_triton_is_not_offered_where_the_extra_is_empty(monkeypatch):
    monkeypatch.setattr(serve, "find_spec", lambda _: None)
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    with pytest.raises(ConfigError, match=r"only on Linux .* this is Darwin .* --frontend lite"):
        serve._uses_triton("triton", "cpu", needs_lite=False)


@pytest.mark.skipif(sys.version_info >= mac.FIRST_PYTHON_WITHOUT, reason="coremltools has no wheel")
def test_a_mac_without_coremltools_gets_its_command(monkeypatch):
    monkeypatch.setattr(platform, "mac_ver", lambda: ("15.1", ("", "", ""), "arm64"))
    monkeypatch.setattr(mac, "find_spec", lambda _: None)
    with pytest.raises(PackageCorruptError) as caught:
        mac.this_mac()
    assert str(caught.value).endswith(extras.install_command("coreml"))


def test_windows_is_pointed_to_wsl():
    """With the modules that it lacks taken away, so that importing one before the check fails."""
    windows = "import sys; sys.modules.update(fcntl=None, resource=None, pwd=None); "
    for code in (
        "import ocrserve.cli as m; sys.platform = 'win32'; m.main()",
        "import ocrserve as m; sys.platform = 'win32'; m.Reader",
    ):
        done = subprocess.run([sys.executable, "-c", windows + code, "serve"], capture_output=True, text=True)
        assert "inside WSL 2" in done.stderr.splitlines()[-1]
        assert (done.returncode == 2) == ("main" in code)
