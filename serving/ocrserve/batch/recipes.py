"""All that decides a result besides the file itself."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from ocrserve.document.options import ReadOptions

ADDS_BLOCKS = "structure"


class Recipe(NamedTuple):
    """Digests, none of which depends on the password."""

    settings: str
    """The device, the version of each model, and the options."""
    details: str | None
    """The manifests, the weights and the limits, which a server does not tell."""
    contents: str | None = None
    """What each version holds, which earlier releases did not tell."""
    of_lines: "Recipe | None" = None
    """That of the pipeline alone, where `structure` ran after it."""

    def matches(self, other: "Recipe") -> bool:
        return all(ours == theirs or None in (ours, theirs) for ours, theirs in zip(self, other, strict=True))


def recipe_of(
    device: str,
    models: Mapping[str, int],
    digests: Mapping[str, str] | None,
    options: ReadOptions,
    details: tuple[Mapping[str, object], int] | None = None,
) -> Recipe:
    """`details` is the content of each model, and the limit on pixels."""
    of_lines = None
    if ADDS_BLOCKS in models:
        fewer = details and (_without_blocks(details[0]), details[1])
        of_lines = recipe_of(device, _without_blocks(models), digests and _without_blocks(digests), options, fewer)
    # The first release always gave these two. Later options count only when they are set, so its digests hold.
    later = options.changed(secrets=False)
    pages, dpi = "".join(later.pop("pages", "").split()) or None, later.pop("dpi", options.dpi)
    settings = [device, dict(models), pages, float(dpi), *([later] if later else [])]
    contents = digest(dict(digests)) if digests else None
    return Recipe(digest(settings), digest(details) if details else None, contents, of_lines)


def _without_blocks(by_model: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in by_model.items() if name != ADDS_BLOCKS}


def digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]
