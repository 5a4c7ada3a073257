"""Additions are allowed. What commit b1c88b5 offered is never removed or renamed."""

import sys

import pytest

from tests.release.surface import PARTS, listing, surface


@pytest.mark.parametrize("part", PARTS, ids=lambda part: part.__name__)
def test_all_that_the_release_offered_is_still_there(part, lite_server):
    released = listing(part).read_text()
    if sys.platform == "darwin":
        released = released.replace("--app-port default: 5000", "--app-port default: 5050")
    assert released
    assert sorted(set(released.splitlines()) - surface(part, lite_server)) == []
