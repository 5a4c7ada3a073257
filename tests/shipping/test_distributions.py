"""The wheel and the sdist: what they carry, and the program as a user gets it."""

import json
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tomllib
import venv
import zipfile
from importlib.metadata import distribution
from pathlib import Path

import httpx
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ocrserve import __version__
from tests.support.commands import Server, ocrserve
from tests.support.pictures import SAMPLE, SAMPLE_LINES

ROOT = Path(__file__).parents[2]
# Where the files of each folder are in the wheel.
PLACES = {
    "serving/": "",
    "clients/ocrserve_client/": "ocrserve_client/",
    "model_repository/": "ocrserve/repository/default/",
}
LEFT_BY_USE = ["det/1/model.onnx", "rec/1/inference.yml", "det/1/coreml-1-0/manifest.json", "rec/.lock"]


def run(*command, **settings):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=120, **settings)
    assert done.returncode == 0, done.stderr
    return done.stdout


def build(source, target):
    run(sys.executable, "-m", "hatchling", "build", "--target", target, cwd=source)
    (built,) = (source / "dist").glob("*.whl" if target == "wheel" else "*.tar.gz")
    return built


def contents(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def needed_by(requirements, extras=("",), found=None):
    found = set() if found is None else found
    for requirement in map(Requirement, requirements or []):
        if not requirement.marker or any(requirement.marker.evaluate({"extra": extra}) for extra in extras):
            name = canonicalize_name(requirement.name)
            if name not in found or requirement.extras:
                found.add(name)
                needed_by(distribution(name).requires, ("", *requirement.extras), found)
    return found


@pytest.fixture(scope="module")
def tracked():
    if not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    names = run("git", "ls-files", "-z", cwd=ROOT).split("\0")[:-1]
    return [name for name in names if (ROOT / name).exists()]


@pytest.fixture(scope="module")
def clone(tracked, tmp_path_factory):
    """The tracked files, after someone has served and pulled the repository in place."""
    root = tmp_path_factory.mktemp("clone")
    for name in tracked:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, root / name, follow_symlinks=False)
    for name in LEFT_BY_USE:
        (root / "model_repository" / name).parent.mkdir(exist_ok=True)
        (root / "model_repository" / name).touch()
    return root


@pytest.fixture(scope="module")
def wheel(clone):
    return build(clone, "wheel")


@pytest.fixture(scope="module")
def environment(wheel, tmp_path_factory):
    """It has the wheel, and links to just the packages that the wheel asks for, so nothing is downloaded."""
    root = tmp_path_factory.mktemp("environment")
    venv.create(root, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": root}))
    (metadata,) = (text.decode() for name, text in contents(wheel).items() if name.endswith("/METADATA"))
    asked = [line.partition(" ")[2] for line in metadata.splitlines() if line.startswith("Requires-Dist: ")]
    for package in map(distribution, needed_by([*asked, "pip"])):
        for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            if not (packages / top).exists():
                (packages / top).symlink_to(package.locate_file(top))
    run(root / "bin/python", "-I", "-m", "pip", "install", "--no-index", "--no-deps", "--no-compile", wheel)
    return root


@pytest.fixture
def installed(environment, tmp_path, monkeypatch):
    """The program, for a user with an empty home who is outside the checkout."""
    for name in ("PYTHONPATH", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return [environment / "bin/ocrserve"]


def test_the_wheel_has_every_tracked_file_of_the_packages_and_no_other(wheel, tracked):
    expected = {
        place + name.removeprefix(folder): (ROOT / name).read_bytes()
        for name in tracked
        for folder, place in PLACES.items()
        if name.startswith(folder) and not (ROOT / name).is_symlink()
    }
    packed = {name: content for name, content in contents(wheel).items() if ".dist-info/" not in name}
    assert packed.keys() == expected.keys()
    assert [name for name in packed if packed[name] != expected[name]] == []
    assert {"ocrserve/py.typed", "ocrserve/repository/default/ser/1/model.onnx"} <= packed.keys()


def test_git_ignores_no_file_that_a_package_needs(tracked):
    options = ["--others", "--ignored", "--exclude-per-directory=.gitignore"]
    ignored = run("git", "ls-files", *options, "serving", "clients/ocrserve_client", cwd=ROOT)
    assert [name for name in ignored.splitlines() if "__pycache__" not in name] == []


def test_the_sdist_builds_the_same_wheel(clone, wheel, tmp_path):
    with tarfile.open(build(clone, "sdist")) as archive:
        archive.extractall(tmp_path, **({"filter": "data"} if hasattr(tarfile, "data_filter") else {}))
    assert contents(build(tmp_path / f"ocrserve-{__version__}", "wheel")) == contents(wheel)


def test_both_wheels_carry_their_licence(clone, wheel):
    server, client = contents(wheel), contents(build(clone / "clients", "wheel"))
    for packed, name in ((server, "ocrserve"), (client, "ocrserve_client")):
        assert packed[f"{name}-{__version__}.dist-info/licenses/LICENSE"] == (ROOT / "LICENSE").read_bytes()
        assert b"License-Expression: Apache-2.0" in packed[f"{name}-{__version__}.dist-info/METADATA"]
        assert "ocrserve_client/py.typed" in packed
    assert f"ocrserve-{__version__}.dist-info/licenses/THIRD_PARTY_NOTICES.md" in server


def test_the_notices_name_every_package_that_a_user_installs():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [
        lines for extra, lines in project["optional-dependencies"].items() if not extra.startswith(("test", "lint"))
    ]
    names = {Requirement(line).name for lines in (project["dependencies"], *extras) for line in lines}
    notices = (ROOT / "THIRD_PARTY_NOTICES.md").read_text()
    assert [name for name in names if f"`{name}`" not in notices] == []


def test_the_installed_wheel_reads_and_serves_from_an_empty_home(installed, hub, tmp_path):
    assert ocrserve("--version", program=installed).stdout == f"ocrserve {__version__}\n"
    assert "not pulled" in ocrserve("models", "list", program=installed).stdout
    # With more threads, the detector would be compiled twice.
    read = ocrserve("read", SAMPLE, "--task=ser", "--format=json", "--threads=1", program=installed)
    (page,) = json.loads(read.stdout)["pages"]
    assert page["text"].splitlines() == SAMPLE_LINES
    assert page["entities"]
    with Server(None, "--offline", "--threads=1", program=installed) as server:
        answer = httpx.post(f"{server.app}/read?format=txt", files={"file": SAMPLE.read_bytes()}, timeout=60)
    assert answer.text.splitlines() == SAMPLE_LINES


@pytest.mark.parametrize(
    ("extra", "arguments"),
    [
        ("reference", ["read", SAMPLE, "--device=reference"]),
        ("ray", ["read", SAMPLE, "--out=out", "--ray=local"]),
        ("train", ["train", "ser", "."]),
        pytest.param(
            "triton",
            ["serve", "--frontend=triton"],
            marks=pytest.mark.skipif(sys.platform != "linux" or sys.version_info >= (3, 13), reason="no PyTriton here"),
        ),
    ],
)
def test_a_missing_extra_gives_its_command(installed, environment, wheel, tiny, extra, arguments):
    done = ocrserve(*arguments, "--repository", tiny, program=installed, status=2)
    command = shlex.split(done.stderr.rpartition("Install it with: ")[2])
    assert command == [f"{environment}/bin/python", "-m", "pip", "install", f"{wheel}[{extra}]"]


def test_tab_completes_commands_and_options_in_bash(installed, environment):
    script = """
        eval "$(ocrserve --show-completion)"
        function=$(complete -p ocrserve | sed 's/.*-F \\([^ ]*\\).*/\\1/')
        tab() { COMP_WORDS=(ocrserve "$@"); COMP_CWORD=$#; "$function" ocrserve; echo "${COMPREPLY[@]}"; }
        tab se; tab models c; tab serve --fro; tab --version pu
    """
    printed = run("bash", "-c", f"PATH={shlex.quote(str(environment / 'bin'))}:$PATH\n{script}")
    assert printed.splitlines() == ["serve", "check", "--frontend", "pull"]
