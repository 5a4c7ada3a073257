import json
from datetime import datetime

import pytest

from tests.support.commands import ocrserve

NAME = "a\nerror: forged\u2028\x1b[2J.png"


@pytest.fixture
def batch(tiny, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / NAME).write_bytes(b"\x89PNG\r\n\x1a\n")
    words = "read", tmp_path / "in", "--out", tmp_path / "out", "--repository", tiny
    return lambda *more: ocrserve(*words, *more, status=1).stderr.splitlines()


def test_a_files_name_forges_no_line(batch):
    (line,) = [line for line in batch() if line.startswith("error")]
    assert r"a\nerror: forged\u2028\x1b[2J.png: " in line


def test_every_line_is_an_object_with_a_time_and_a_level(batch):
    entries = [json.loads(line) for line in batch("--log-format", "json")]
    assert all(datetime.fromisoformat(entry["time"]).tzinfo for entry in entries)
    assert [entry["level"] for entry in entries if NAME in entry["message"]] == ["error"]
    assert any("1 failed" in entry["message"] for entry in entries)


def test_a_level_leaves_out_the_lower_ones(batch):
    (line,) = batch("--log-format", "text", "--log-level", "ERROR")
    time, level, _ = line.split(" ", 2)
    assert (datetime.fromisoformat(time).tzname(), level) == ("UTC", "error:")


def test_an_unknown_format_lists_the_known_ones():
    assert "plain, text, json" in ocrserve("serve", "--log-format", "xml", status=2).stderr
