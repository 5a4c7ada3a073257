from pathlib import Path

from ocrserve.batch.finding import find_documents


def test_links_are_followed_but_not_in_circles_or_into_the_output(tmp_path):
    for name in ("in/a.png", "in/._a.png", "in/out/old.pdf", "archive/b.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(b"x")
    (tmp_path / "in/linked").symlink_to(tmp_path / "archive")
    (tmp_path / "archive/back").symlink_to(tmp_path / "in")
    found = find_documents([tmp_path / "in", tmp_path / "in"], tmp_path / "in/out")
    assert [job.relative for job in found.jobs] == [Path("a.png"), Path("linked/b.jpg")]
    assert found.skipped == [tmp_path / "in/._a.png"]
