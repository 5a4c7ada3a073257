"""The manual's shell and Python examples, run in the order of their page, on the files that they name.

A `text` block after an example is what that must print. The default ports stand for those of the tests' server.
`ocrserve` runs in this process, and loads each network once.
"""

import io
import os
import re
import shlex
import shutil
import subprocess
from contextlib import redirect_stdout
from functools import partial
from itertools import pairwise, zip_longest
from pathlib import Path

import pikepdf
import pytest
from PIL import Image
from typer.main import get_command
from typer.testing import CliRunner

from ocrserve.cli import app
from tests.support.in_process import reusing_networks
from tests.support.manual import DOCS, PAGES, README, blocks, commands

# Its examples are for developers.
FOR_DEVELOPERS = {"architecture.md"}
# Any other command is run. Those of ocrserve that are listed here are still parsed.
NOT_RUN = {
    "installs, or is for developers": r"(pip|python3?|pytest)\b.*|.*-completion.*",
    "needs containers": r"(docker|kubectl|cd docker).*|echo .* > \.env",
    "runs until it is stopped": r"ocrserve (serve|read .* --watch).*",
    "takes long, and has tests of its own": r"ocrserve (qualify|device calibrate|read .* --ray).*",
    "trains, and has tests of its own": r"ocrserve (train|eval) ser .*|ocrserve read .* ser_slips .*",
} | ({} if shutil.which("pdftotext") or os.environ.get("CI") else {"needs Poppler": r"pdftotext .*"})
SAVED = re.compile(r"(?:>|-o) (\S+\.(?:pdf|png))")


def examples(page):
    """Each example, and the output that is shown after it, or None."""
    found = blocks(page)
    return [
        (block, after.text if after and after.language == "text" else None)
        for block, after in zip_longest(found, found[1:])
        if block.language in ("sh", "python")
    ]


def parse(command):
    """Fail on a command or an option that ocrserve does not have."""
    words, parser = shlex.split(command.removesuffix(" &"))[1:], get_command(app)
    while hasattr(parser, "commands") and not words[0].startswith("-"):
        parser = parser.commands[words.pop(0)]
    parser.make_parser(parser.context_class(parser)).parse_args(words)


def program(command):
    """Not the tests' usual helper, which decodes the output: a PDF or a picture is printed too."""
    words, _, file = command.partition(" > ")
    done = CliRunner().invoke(app, shlex.split(words)[1:], catch_exceptions=False)
    assert done.exit_code == 0, f"{command}\n{done.output}"
    if file:
        Path(file).write_bytes(done.stdout_bytes)
    return "" if file else done.stdout


def bash(command):
    # Without this, curl succeeds on a refusal.
    strict = re.sub(r"\bcurl ", "curl --fail --show-error ", command)
    done = subprocess.run(["bash", "-eo", "pipefail", "-c", strict], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, f"{command}\n{done.stderr}"
    return done.stdout


def shell(server, command):
    ours = command.startswith("ocrserve ")
    if any(re.fullmatch(pattern, command) for pattern in NOT_RUN.values()):
        if ours:
            parse(command)
        return ""
    command = addressed(server, command)
    output = program(command) if ours else bash(command)
    for name in SAVED.findall(command):
        (pikepdf.open if name.endswith(".pdf") else Image.open)(name).close()
    return output


def python(server, code):
    with redirect_stdout(io.StringIO()) as output:
        exec(addressed(server, code), {})
    return output.getvalue()


def addressed(server, text):
    places = {"5000": server.app.partition("://")[2], "8000": server.http, "8001": server.grpc}
    return re.sub(r"127\.0\.0\.1:(\d+)", lambda found: places[found[1]], text)


@pytest.fixture
def desk(tmp_path, monkeypatch, weights, slim, hub):
    """A working folder with the files that the examples name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OCRSERVE_REPOSITORY", str(slim))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    Path("docs").symlink_to(DOCS)
    for part, file in (("det", weights.det), ("rec", weights.rec)):
        Path(f"{part}.onnx").symlink_to(file)
    Path("scans").mkdir()
    shutil.copy(DOCS / "sample.png", "scans")
    Path("scans/sample.txt").write_text("Invoice 2041")
    with pikepdf.new() as statement:
        for _ in range(10):
            statement.add_blank_page(page_size=(36, 36))
        statement.save("statement.pdf", encryption=pikepdf.Encryption(user="sesame", owner="sesame"))
    with reusing_networks():
        yield tmp_path


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page.name not in FOR_DEVELOPERS and examples(page)], ids=lambda page: page.name
)
def test_the_examples_run_and_print_what_is_shown(page, desk, lite_server):
    for block, shown in examples(page):
        if block.language == "python":
            output = python(lite_server, block.text)
        else:
            output = "".join(map(partial(shell, lite_server), commands(block.text)))
        assert shown in (None, output)


def test_the_readme_gets_the_same_text_in_each_way(desk, lite_server):
    shown, same = next((shown, after) for (_, shown), (after, _) in pairwise(examples(README)) if shown)
    assert [shell(lite_server, command) for command in commands(same.text)] == [shown, shown]


@pytest.mark.parametrize("command", ["ocrserve serve --no-such-option", "ocrserve device no-such-command"])
def test_a_command_that_is_only_parsed_can_fail(command):
    with pytest.raises(Exception, match="no-such"):
        parse(command)
