import errno
import json
import shutil
import signal
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest

from ocrserve.batch import arrivals, watching
from ocrserve.batch.jobs import Job
from ocrserve.batch.runners import server as server_batch
from tests.support.batches import counts, failures, listed, outputs, picture, reading
from tests.support.commands import Server, eventually
from tests.support.editing import copy_version, reverse_digits

WATCH = ("scans", "--out", "out", "--watch")
MOVING = ("--move-done", "done", "--move-failed", "failed")


@pytest.fixture(autouse=True)
def root(scans, tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("OCRSERVE_REPOSITORY", str(tmp_path / "models"))
    return shutil.copytree(tiny, tmp_path / "models")


@pytest.fixture
def watch(read, monkeypatch):
    """Run a watcher on a clock that gains a second with each look. `story` yields the seconds to let pass."""

    def run(story, *options, base=WATCH):
        clock = SimpleNamespace(now=0, until=0)

        def sleep(_):
            clock.now += 1
            if clock.now >= clock.until:
                if (seconds := next(story, None)) is None:
                    raise KeyboardInterrupt
                clock.until = clock.now + seconds

        for module in (arrivals, watching):
            monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: clock.now, sleep=sleep))
        handler = signal.getsignal(signal.SIGTERM)
        try:
            return read(*base, *options)
        finally:
            signal.signal(signal.SIGTERM, handler)

    return run


def test_a_file_is_read_once_it_has_stopped_changing(watch, scans, out):
    def story():
        yield 10
        (scans / "a").mkdir()
        (scans / "b.png").touch()
        content = picture("Slow")
        for end in (0, 50, 100, 200, None):
            for name in ("a/slow.png", "b.png.part"):
                (scans / name).write_bytes(content[:end])
            yield 4
            assert outputs(out) == failures(out) == {}
        (scans / "b.png.part").rename(scans / "b.png")
        for name in (".hidden.png", "~$lock.png", "left.png.CRDOWNLOAD"):
            (scans / name).write_bytes(content)
        yield 20

    assert counts(watch(story())) == (2, 0, 0)
    assert outputs(out) == {"a/slow.png.txt": b"1\n", "b.png.txt": b"1\n"}
    assert len(listed(out, "skipped")) == 3


def test_a_bad_file_is_reported_once_and_tried_again_when_it_changes(watch, scans, out):
    (scans / "a.png").write_bytes(picture("Cut")[:200])
    assert watch(iter([30])).count("truncated") == watch(iter([30]), "--dpi=100").count("truncated") > 0

    def story():
        yield 30
        assert list(failures(out)) == ["scans/a.png"]
        (scans / "a.png").write_bytes(picture("Whole"))
        yield 10

    assert "truncated" not in watch(story(), "--dpi=100")
    assert outputs(out) == {"a.png.txt": b"1\n"}


def test_new_files_follow_a_swap_and_only_changed_ones_are_read_again(watch, scans, out, root):
    def story():
        for name in ("kept", "taken", "changed"):
            (scans / f"{name}.png").write_bytes(picture("Old"))
        yield 10
        reverse_digits(copy_version(root, "rec", 2))
        (out / "taken.png.txt").unlink()
        (scans / "kept.png").touch()
        for name in ("new", "changed"):
            (scans / f"{name}.png").write_bytes(picture("New"))
        yield 10
        away = scans.rename("away")
        yield 10
        away.rename(scans)
        yield 10

    expected = {"kept.png.txt": b"1\n", "new.png.txt": b"8\n", "changed.png.txt": b"8\n"}
    assert (counts(watch(story()))[::2], outputs(out)) == ((5, 0), expected)
    assert (counts(watch(iter([10]))), outputs(out)) == ((0, 4, 0), expected)


def test_a_name_that_comes_again_loses_nothing(watch, scans, out):
    sent = [picture("One"), picture("Two"), picture("One"), b"bad", b"worse"]

    def story():
        for content in sent:
            (scans / "scan.png").write_bytes(content)
            yield 10
            assert not (scans / "scan.png").exists()

    assert counts(watch(story(), "--move-done", "scans/done", "--move-failed", "scans/failed")) == (3, 0, 2)
    done, failed = outputs(scans / "done"), outputs(scans / "failed")
    assert (sorted(done.values()), sorted(failed.values())) == (sorted(sent[:3]), sent[3:])
    assert outputs(out).keys() == {f"{name}.txt" for name in done}


def test_a_fault_that_is_not_the_files_makes_it_wait(watch, scans, out, monkeypatch):
    def failing(_):
        raise OSError(errno.ESTALE, "Stale file handle")

    def story():
        (scans / "far").mkdir()
        (scans / "far/a.png").write_bytes(picture("Far"))
        with monkeypatch.context() as patch:
            patch.setattr(Job, "open", failing)
            yield 20
        (out / "far").touch()
        yield 40
        assert (scans / "far/a.png").exists()
        shutil.rmtree(out)
        yield 60

    assert counts(watch(story(), *MOVING)) == (1, 0, 0)
    assert [list(outputs(Path(name))) for name in ("out", "done", "failed")] == [["far/a.png.txt"], ["far/a.png"], []]


def test_of_two_files_with_one_short_name_the_first_keeps_it(watch, scans, out):
    def story():
        (scans / "a.png").write_bytes(picture("First"))
        yield 10
        (scans / "a.jpg").write_bytes(picture("Second"))
        yield 10

    assert counts(watch(story(), "--short-names", "--format=json")) == (1, 0, 1)
    assert json.loads(outputs(out)["a.json"])["source"] == "scans/a.png"
    assert "would both be written" in failures(out)["scans/a.jpg"]


def test_a_servers_outage_marks_no_file_and_its_content_decides_a_rerun(watch, read, scans, out, root, monkeypatch):
    monkeypatch.setattr(server_batch, "GONE_SECONDS", 0.01)

    def story():
        (scans / "before.png").write_bytes(picture("Before"))
        yield 10
        stack.close()
        (scans / "during.png").write_bytes(picture("During"))
        yield 9
        assert (list(outputs(out)), failures(out)) == (["before.png.txt"], {})
        # Other weights under the same number.
        reverse_digits(root / "rec/1")
        stack.enter_context(Server(root, f"--grpc-port={first.grpc.partition(':')[2]}"))
        yield 10

    with ExitStack() as stack:
        first = stack.enter_context(Server(root))
        there = "--server", f"grpc://{first.grpc}"
        messages = watch(story(), *there, "--move-failed", "failed")
        assert (counts(messages), "The server is back" in messages) == ((2, 0, 0), True)
        assert outputs(out) == {"before.png.txt": b"1\n", "during.png.txt": b"8\n"}
        assert counts(read("scans", "--out", "out", *there)) == (1, 1, 0)
        assert outputs(out)["before.png.txt"] == b"8\n"
    assert "The files wait" in watch(iter([1]), *there)


def test_a_watcher_that_is_killed_gives_each_output_once(scans, out, tmp_path):
    taken, names = Counter(), [f"{number}.png" for number in range(12)]

    def take():
        """As the next system does. An output that came again would be counted twice."""
        state = out / ".ocrserve/state.jsonl"
        lines = state.read_text().split("\n")[1:-1] if state.exists() else []
        recorded = {(e["file"], s) for e in map(json.loads, lines) for s, made in e.get("outputs", {}).items() if made}
        for path in (out / f"{name}.{suffix}" for name, suffix in recorded):
            if path.exists():
                path.unlink()
                taken[path.name] += 1
        return len(taken)

    def drop(name):
        with (scans / name).open("wb", buffering=0) as file:
            for start in range(0, len(content := picture(name)), 500):
                file.write(content[start : start + 500])
                time.sleep(0.01)

    command = *WATCH, "--format=txt,json", "--settle-seconds=0.2", "--move-done=done"
    with reading(*command) as first:
        eventually(lambda: "Watching" in first.stderr.readline())
        for name in names[:8]:
            drop(name)
        eventually(take)
        (scans / names[8]).write_bytes(picture("Half")[:100])
    with reading(*command) as second:
        for name in names[8:]:
            drop(name)
        eventually(lambda: take() == 2 * len(names) and not list(scans.iterdir()))
        second.terminate()
        assert second.wait(60) == 0
    take()
    assert taken == {f"{name}.{suffix}": 1 for name in names for suffix in ("txt", "json")}
    assert outputs(tmp_path / "done") == {name: picture(name) for name in names}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["scans", "--watch"], "--out"),
        (["scans", "--move-done=done"], "--out"),
        (["missing", "--out=out", "--watch"], "one folder"),
        ([*WATCH, "--ray=local"], "--ray"),
        ([*WATCH, "--redo"], "--redo"),
        ([*WATCH, "--move-done=scans"], "another folder"),
    ],
)
def test_wrong_usage_exits_with_2(read, options, message):
    assert message in read(*options, status=2)
