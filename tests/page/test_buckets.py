"""A recogniser's buckets are one row, on the page and in `models list` alike."""

import re
import shutil

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.commands import Server, ocrserve
from tests.support.editing import edit
from tests.support.pictures import encoded, line

ALIKE = ["rec_64", "rec_160", "rec_320", "rec_384", "rec_1056"]
# Two fail by their own fault, two are pinned to an older version, and one has another recogniser.
OTHERS = {"rec_112": "none", "rec_208": "none", "rec_256": "rec", "rec_480": "rec", "rec_544": "digits"}


@pytest.fixture
def mixed(tiny_weights, tmp_path):
    """All are alike so far, as a server does not start with a model that fails."""
    ocrserve("init", root := tmp_path / "models", "--det", tiny_weights.det, "--rec", tiny_weights.rec)
    for bucket in root.glob("rec_*"):
        if bucket.name not in [*ALIKE, *OTHERS]:
            shutil.rmtree(bucket)
    shutil.copytree(root / "rec", root / "digits")
    shutil.copytree(root / "rec/1", root / "rec/2")
    return root


def set_apart(root):
    for name, target in OTHERS.items():
        edit(root / name / "1/model.yaml", weights={"model": target, "version": 1})


def listed(root, *options):
    text = ocrserve("models", "list", "--repository", root, *options).stdout
    rows = (re.split(" {2,}", row, maxsplit=3) for row in text.splitlines() if row.startswith("rec_"))
    return {name: (state, detail) for name, _, state, detail in rows}


def test_the_list_folds_the_buckets_that_are_alike_and_all_unfolds_them(mixed):
    set_apart(mixed)
    folded, every = listed(mixed), listed(mixed, "--all")
    assert folded.pop("rec_64..rec_1056") == ("live", "5 buckets (--all lists them): rec 2")
    assert every == folded | dict.fromkeys(ALIKE, ("live", "rec 2"))
    assert folded.keys() == OTHERS.keys()
    assert (folded["rec_112"][0], folded["rec_256"]) == ("failed", ("live", "rec 1"))


def test_buckets_that_wait_for_their_recogniser_are_one_row(tmp_path):
    ocrserve("init", tmp_path)
    ((name, (state, detail)),) = listed(tmp_path).items()
    assert (name, state) == ("rec_64..rec_3200", "not pulled")
    assert detail.startswith(f"{len(list(tmp_path.glob('rec_*')))} buckets")


def test_the_page_folds_them_sums_their_requests_and_shows_all_on_request(visit, mixed):
    with Server(mixed) as server:
        user = visit(server)
        user.press("Models", "link")
        rows = user["[data-model^=rec_] th"]

        def sees(*names):
            expect(rows).to_have_text([re.compile(rf"^{name}(\d+ )?width bucket") for name in names])

        sees("rec_64 to rec_1056")
        set_apart(mixed)
        sees("rec_64 to rec_1056", *OTHERS)
        expect(user["[data-model='rec_112:1'] + .reason"]).to_contain_text("there is no rec model 'none'")
        for name in ("rec_160", "rec_320"):
            httpx.post(f"{server.app}/rec?model={name}", files={"file": encoded(line("One"))}, timeout=60)
        expect(user["[data-model='rec_64 to rec_1056:1'] .figure"].first).to_have_text("2")
        for name in ("rec_384", "rec_1056"):
            httpx.post(f"{server.app}/v2/repository/models/{name}/unload", timeout=60)
        sees("rec_64 to rec_320", *sorted([*OTHERS, "rec_384"]), "rec_1056")
        user.press("Show every bucket")
        sees(*sorted([*ALIKE, *OTHERS], key=lambda name: int(name[4:])))
        expect(user["#all-buckets"]).to_have_attribute("aria-pressed", "true")
        user.page.close()
